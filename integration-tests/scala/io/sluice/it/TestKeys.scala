package io.sluice.it

import java.nio.charset.StandardCharsets.UTF_8
import java.util.concurrent.ConcurrentLinkedQueue

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.parquet.crypto._
import org.apache.parquet.crypto.keytools.{KeyToolkit, KmsClient}

/** A user's key factory. It takes each key from the option `test.key.` and the key's metadata. */
class KeysFromOptions extends DecryptionPropertiesFactory {
  override def getFileDecryptionProperties(
      conf: Configuration,
      file: Path): FileDecryptionProperties = {
    val retriever: DecryptionKeyRetriever = metadata => {
      val name = new String(metadata, UTF_8)
      KeysFromOptions.asked.add(name)
      Option(conf.get(s"test.key.$name"))
        .getOrElse(throw new KeyAccessDeniedException(name))
        .getBytes(UTF_8)
    }
    val builder = FileDecryptionProperties.builder().withKeyRetriever(retriever)
    Option(conf.get("test.prefix")).foreach(prefix => builder.withAADPrefix(prefix.getBytes(UTF_8)))
    if (conf.getBoolean("test.plain", false)) builder.withPlaintextFilesAllowed()
    builder.build()
  }
}

object KeysFromOptions {
  val asked = new ConcurrentLinkedQueue[String]

  def options(keys: (String, String)*): Map[String, String] =
    keys.map { case (name, key) => s"test.key.$name" -> key }.toMap +
      ("parquet.crypto.factory.class" -> classOf[KeysFromOptions].getName)
}

/** A user's KMS, for parquet-java's own factory. Its master keys are in options too. */
class KmsFromOptions extends KmsClient {
  private var conf: Configuration = _

  override def initialize(conf: Configuration, id: String, url: String, token: String): Unit =
    this.conf = conf

  private def master(name: String) = conf.get(s"test.key.$name").getBytes(UTF_8)

  override def wrapKey(key: Array[Byte], name: String): String =
    KeyToolkit.encryptKeyLocally(key, master(name), name.getBytes(UTF_8))

  override def unwrapKey(wrapped: String, name: String): Array[Byte] =
    KeyToolkit.decryptKeyLocally(wrapped, master(name), name.getBytes(UTF_8))
}

object KmsFromOptions {
  def options(keys: (String, String)*): Map[String, String] =
    KeysFromOptions.options(keys: _*) ++ Map(
      "parquet.crypto.factory.class" -> "org.apache.parquet.crypto.keytools.PropertiesDrivenCryptoFactory",
      "parquet.encryption.kms.client.class" -> classOf[KmsFromOptions].getName)
}
