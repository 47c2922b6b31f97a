package io.sluice.harness

import java.io.{File, FileInputStream}
import java.security.KeyStore
import javax.net.ssl.{KeyManagerFactory, SSLContext}

/** A server's key, from `make-certificates`. The build has the JVM trust that authority alone. */
final class Certificate private (alias: String) {
  import Certificate.Password

  def keyStore: KeyStore = {
    val (all, own) = (KeyStore.getInstance("PKCS12"), KeyStore.getInstance("PKCS12"))
    val directory = new File(sys.props("javax.net.ssl.trustStore")).getParent
    val in = new FileInputStream(s"$directory/keys.p12")
    try all.load(in, Password.toCharArray)
    finally in.close()
    val protection = new KeyStore.PasswordProtection(Password.toCharArray)
    own.load(null, null)
    own.setEntry(alias, all.getEntry(alias, protection), protection)
    own
  }

  def context: SSLContext = {
    val keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm)
    keys.init(keyStore, Password.toCharArray)
    val context = SSLContext.getInstance("TLS")
    context.init(keys.getKeyManagers, null, null)
    context
  }
}

object Certificate {
  val Password: String = "changeit"

  val Valid: Certificate = new Certificate("server")
  val ForAnotherHost: Certificate = new Certificate("misnamed")
  val FromAnotherAuthority: Certificate = new Certificate("untrusted")
}
