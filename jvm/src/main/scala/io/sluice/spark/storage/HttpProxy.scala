package io.sluice.spark.storage

import java.net.{InetSocketAddress, Proxy, ProxySelector, URI, URLEncoder}

/** Not a case class, which would print the password. */
private[spark] final class HttpProxy(
    scheme: String,
    host: String,
    port: Int,
    user: Option[(String, String)] = None) {
  def url: String = {
    def encoded(text: String) = URLEncoder.encode(text, "UTF-8").replace("+", "%20")
    val login = user.map { case (name, password) => s"${encoded(name)}:${encoded(password)}@" }
    val isBareIpv6 = host.contains(':') && !host.startsWith("[")
    s"$scheme://${login.mkString}${if (isBareIpv6) s"[$host]" else host}:$port"
  }
}

private[storage] object HttpProxy {

  /** What the JDK's own HTTP client would use first. */
  def ofJdk(address: String): Either[String, Option[HttpProxy]] =
    Option(ProxySelector.getDefault).fold(Proxy.NO_PROXY)(_.select(new URI(address)).get(0)) match {
      case proxy if proxy.`type` == Proxy.Type.DIRECT => Right(None)
      case proxy if proxy.`type` == Proxy.Type.SOCKS => Left("the proxy speaks SOCKS")
      case proxy =>
        val socket = proxy.address.asInstanceOf[InetSocketAddress]
        Right(Some(new HttpProxy("http", socket.getHostString, socket.getPort)))
    }
}
