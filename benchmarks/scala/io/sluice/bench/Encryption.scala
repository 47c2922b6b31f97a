package io.sluice.bench

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.parquet.crypto._
import org.apache.parquet.hadoop.api.WriteSupport.WriteContext

/** One key for all of every file, so that no KMS is timed. Comet takes it only from a retriever. */
final class Encryption extends EncryptionPropertiesFactory with DecryptionPropertiesFactory {
  private def key = Array.tabulate[Byte](16)(_.toByte)

  override def getFileEncryptionProperties(
      conf: Configuration,
      file: Path,
      context: WriteContext): FileEncryptionProperties =
    FileEncryptionProperties.builder(key).withFooterKeyID("only").build()

  override def getFileDecryptionProperties(
      conf: Configuration,
      file: Path): FileDecryptionProperties =
    FileDecryptionProperties.builder().withKeyRetriever(_ => key).build()
}

object Encryption {
  val Options: Map[String, String] = Map(
    "parquet.crypto.factory.class" -> classOf[Encryption].getName)
}
