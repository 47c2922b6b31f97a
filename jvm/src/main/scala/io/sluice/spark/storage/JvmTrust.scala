package io.sluice.spark.storage

import java.nio.charset.StandardCharsets.US_ASCII
import java.security.KeyStore
import java.util.Base64
import javax.net.ssl.{SSLContext, TrustManagerFactory, X509TrustManager}

import io.sluice.spark.jni.Native

/** Gives the native client the certificate authorities that Hadoop's clients trust. */
private[storage] object JvmTrust {

  /** A policy that allows these allows what the native client offers. */
  private val Offered =
    Seq("TLSv1.2", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384")

  private val Properties = Seq(
    "javax.net.ssl.keyStore",
    "com.sun.net.ssl.checkRevocation",
    "https.protocols",
    "https.cipherSuites")

  def share(): Unit = shared

  /** Why the JVM's TLS might accept less, or show more, than the native client's. */
  def difference: Option[String] = {
    val context = SSLContext.getDefault
    val enabled = context.getDefaultSSLParameters
    val provider = context.getProvider.getName
    if (context.getProtocol != "Default") Some("the JVM's SSLContext has been replaced")
    else if (provider != "SunJSSE") Some(s"the JVM's TLS comes from $provider")
    else
      Offered
        .diff((enabled.getProtocols ++ enabled.getCipherSuites).toSeq)
        .map(name => s"the JVM forbids $name")
        .headOption
        .orElse(Properties.find(sys.props.contains).map(name => s"$name is set"))
  }

  private lazy val shared: Unit = {
    val factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm)
    factory.init(null: KeyStore)
    val roots = factory.getTrustManagers.toSeq.collect { case x509: X509TrustManager => x509 }
      .flatMap(_.getAcceptedIssuers)
    val encoded = roots.map(root => Base64.getMimeEncoder.encodeToString(root.getEncoded))
    Native.trust(
      encoded
        .map(text => s"-----BEGIN CERTIFICATE-----\n$text\n-----END CERTIFICATE-----\n")
        .mkString
        .getBytes(US_ASCII))
  }
}
