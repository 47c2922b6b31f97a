package io.sluice.spark.storage

import java.nio.charset.StandardCharsets.UTF_8

import scala.collection.JavaConverters._

import com.fasterxml.jackson.databind.JsonNode
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.parquet.crypto._
import org.apache.parquet.format.{AesGcmCtrV1, AesGcmV1, EncryptionAlgorithm}
import org.apache.parquet.hadoop.metadata.ColumnPath

import io.sluice.spark.jni.Json

/** The native library's `FileKeys`. It asks the user's factory as parquet-java does, and keeps no key. */
final class FileKeys private[storage] (conf: Configuration, path: Path) {
  private lazy val properties =
    Option(DecryptionPropertiesFactory.loadFactory(conf).getFileDecryptionProperties(conf, path))

  def ask(json: Array[Byte]): Array[Byte] = {
    val request = Json.parse(new String(json, UTF_8))
    properties.fold(Array.emptyByteArray) { properties =>
      request.get("kind").asText match {
        case "key" => key(properties, request.get("of"))
        case "open" => open(new InternalFileDecryptor(properties), request.get("of"))
        case _ if new InternalFileDecryptor(properties).plaintextFilesAllowed =>
          Array.emptyByteArray
        case _ =>
          throw new ParquetCryptoRuntimeException(
            s"$path is not encrypted, which its key factory forbids")
      }
    }
  }

  /** The decryptor applies the factory's rules for the prefix of associated data. */
  private def open(decryptor: InternalFileDecryptor, request: JsonNode) = {
    val stored = request.get("algorithm")
    val (prefix, unique) =
      (Json.byteArray(stored.get("aadPrefix")), Json.byteArray(stored.get("fileUnique")))
    val needsPrefix = stored.get("needsAadPrefix").asBoolean
    val algorithm =
      if (stored.get("isCtr").asBoolean)
        EncryptionAlgorithm.AES_GCM_CTR_V1(
          new AesGcmCtrV1()
            .setAad_prefix(prefix)
            .setAad_file_unique(unique)
            .setSupply_aad_prefix(needsPrefix))
      else
        EncryptionAlgorithm.AES_GCM_V1(
          new AesGcmV1()
            .setAad_prefix(prefix)
            .setAad_file_unique(unique)
            .setSupply_aad_prefix(needsPrefix))
    decryptor.setFileCryptoMetaData(
      algorithm,
      request.get("isFooterEncrypted").asBoolean,
      Json.byteArray(request.get("footerKey").get("metadata")))
    Array[Byte](if (decryptor.checkFooterIntegrity) 1 else 0) ++ decryptor.getFileAAD
  }

  private def key(properties: FileDecryptionProperties, name: JsonNode) = {
    val column = Some(name.get("column"))
      .filterNot(_.isNull)
      .map(parts => ColumnPath.get(parts.asScala.map(_.asText).toSeq: _*))
    def retrieved = for {
      retriever <- Option(properties.getKeyRetriever)
      metadata <- Option(Json.byteArray(name.get("metadata")))
      key <- Option(retriever.getKey(metadata))
    } yield key
    Option(column.fold(properties.getFooterKey)(properties.getColumnKey))
      .orElse(retrieved)
      .getOrElse(throw new ParquetCryptoRuntimeException(
        s"No key is available for ${column.getOrElse("the footer")} of $path"))
  }
}

private[spark] object FileKeys {
  def hasFactory(conf: Configuration): Boolean =
    conf.get(EncryptionPropertiesFactory.CRYPTO_FACTORY_CLASS_PROPERTY_NAME) != null
}
