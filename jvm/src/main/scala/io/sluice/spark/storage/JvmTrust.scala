package io.sluice.spark.storage

import java.nio.charset.StandardCharsets.US_ASCII
import java.security.KeyStore
import java.util.Base64
import javax.net.ssl.{TrustManagerFactory, X509TrustManager}

import io.sluice.spark.jni.Native

/** Gives the native client the certificate authorities that Hadoop's clients trust. */
private[storage] object JvmTrust {
  def share(): Unit = shared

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
