package io.sluice.spark.storage

import java.net.URI
import java.util.{Locale, Optional}
import java.util.concurrent.CompletableFuture

import scala.collection.JavaConverters._

/** What an S3 client of either version of AWS's SDK has worked out from all of its settings. */
private[storage] sealed trait AwsSdk {
  def region: String

  /** The credentials that one of this SDK's providers gives now. */
  def credentials(provider: Reflected): Map[String, String]
}

private[storage] object AwsSdk {
  final class V1(client: Reflected) extends AwsSdk {
    override def region: String = client.call("getSignerRegion").text.getOrElse("us-east-1")

    override def credentials(provider: Reflected): Map[String, String] =
      keys(
        provider.call("getCredentials"),
        "getAWSAccessKeyId",
        "getAWSSecretKey",
        "getSessionToken")

    def proxy(address: String): Either[String, Option[HttpProxy]] = {
      val settings = client.call("getClientConfiguration")
      val excluded = settings.call("getNonProxyHosts").text.toSeq.flatMap(_.split('|'))
      proxyFor(
        address,
        excluded.map(_.toLowerCase(Locale.ROOT).replace("*", ".*")),
        scheme = settings.call("getProxyProtocol").text,
        isNtlm = settings.call("getProxyDomain").text.nonEmpty)(name =>
        settings.call(s"getProxy${name.capitalize}").text)
    }
  }

  final class V2(client: Reflected) extends AwsSdk {
    private def settings = client.call("serviceClientConfiguration")

    override def region: String = settings.call("region").call("id").as[String]

    def endpoint: Option[String] =
      Option(settings.call("endpointOverride").as[Optional[URI]].orElse(null)).map(_.toString)

    def followsBuckets: Boolean = client.className.contains("CrossRegion")

    def provider: Reflected = settings.call("credentialsProvider")

    override def credentials(provider: Reflected): Map[String, String] = {
      val identity =
        if (provider.has("resolveCredentials")) provider.call("resolveCredentials")
        else new Reflected(provider.call("resolveIdentity").as[CompletableFuture[AnyRef]].get())
      keys(identity, "accessKeyId", "secretAccessKey", "sessionToken")
    }
  }

  /** From version 2's `ProxyConfiguration`. */
  def proxy(address: String, settings: Reflected): Either[String, Option[HttpProxy]] = proxyFor(
    address,
    settings.call("nonProxyHosts").as[java.util.Set[String]].asScala.toSeq,
    scheme = settings.call("scheme").text,
    isNtlm = settings.call("ntlmDomain").text.nonEmpty)(settings.call(_).text)

  /** `excluded` has patterns for hosts. */
  private def proxyFor(
      address: String,
      excluded: Seq[String],
      scheme: Option[String],
      isNtlm: Boolean)(setting: String => Option[String]) = {
    val target = new URI(address).getHost.toLowerCase(Locale.ROOT)
    val user = for (name <- setting("username"); word <- setting("password")) yield name -> word
    val proxy = for {
      host <- setting("host") if !excluded.exists(target.matches)
      port <- setting("port").map(_.toInt) if port > 0
    } yield new HttpProxy(scheme.getOrElse("http"), host, port, user)
    if (proxy.nonEmpty && isNtlm) Left("the proxy wants NTLM") else Right(proxy)
  }

  private def keys(credentials: Reflected, id: String, secret: String, token: String) = {
    val getters = Map("access_key_id" -> id, "secret_access_key" -> secret, "token" -> token)
    getters.flatMap { case (key, getter) =>
      if (credentials.has(getter)) credentials.call(getter).text.map(key -> _) else None
    }
  }
}
