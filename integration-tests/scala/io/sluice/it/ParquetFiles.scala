package io.sluice.it

import java.util.UUID

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.parquet.crypto._
import org.apache.parquet.example.data.Group
import org.apache.parquet.example.data.simple.SimpleGroup
import org.apache.parquet.hadoop.example.ExampleParquetWriter
import org.apache.parquet.io.api.Binary
import org.apache.parquet.schema.MessageTypeParser

/** Writes with parquet-java the files that Spark's writer cannot. */
object ParquetFiles {
  type Builder = ExampleParquetWriter.Builder

  /** The values of a repeated field. */
  final case class Repeated(values: Any*)

  /**
   * Adds a file to `directory`, and returns the directory. `fields` is in Parquet's schema syntax.
   * A row, like any group, is a Seq with one value per field: null, a value, or [[Repeated]].
   */
  def write(
      directory: String,
      fields: String,
      rows: Seq[Seq[Any]],
      configure: Builder => Builder = identity): String = {
    val schema = MessageTypeParser.parseMessageType(s"message file { $fields }")
    val file = new Path(directory, s"${UUID.randomUUID()}.parquet")
    val writer = configure(ExampleParquetWriter.builder(file).withConf(hadoopConf).withType(schema))
      .build()
    try rows.foreach(row => writer.write(fill(new SimpleGroup(schema), row)))
    finally writer.close()
    directory
  }

  private lazy val hadoopConf = new Configuration()

  private def fill(group: Group, values: Seq[Any]): Group = {
    def add(field: Int, value: Any): Unit = value match {
      case null =>
      case repeated: Repeated => repeated.values.foreach(add(field, _))
      case fields: Seq[_] => fill(group.addGroup(field), fields): Unit
      case value: Boolean => group.add(field, value)
      case value: Int => group.add(field, value)
      case value: Long => group.add(field, value)
      case value: Float => group.add(field, value)
      case value: Double => group.add(field, value)
      case value: String => group.add(field, value)
      case value: Array[Byte] => group.add(field, Binary.fromConstantByteArray(value))
      case other => throw new IllegalArgumentException(s"Cannot write $other")
    }
    values.zipWithIndex.foreach { case (value, field) => add(field, value) }
    group
  }

  /** Two's complement, big-endian, in exactly `width` bytes. */
  def fixedBytes(value: BigInt, width: Int): Array[Byte] = {
    val bytes = value.toByteArray
    Array.fill[Byte](width - bytes.length)(if (value < 0) -1 else 0) ++ bytes
  }

  private def key = "a key for a test".getBytes("UTF-8")

  def encrypted(builder: Builder): Builder = builder
    .withEncryption(FileEncryptionProperties.builder(key).build())

  /** The read option with which Spark can open what `encrypted` wrote. */
  val decryption: Map[String, String] = Map("parquet.crypto.factory.class" -> classOf[Keys].getName)

  class Keys extends DecryptionPropertiesFactory {
    override def getFileDecryptionProperties(
        conf: Configuration,
        file: Path): FileDecryptionProperties = FileDecryptionProperties.builder()
      .withFooterKey(key).withPlaintextFilesAllowed().build()
  }
}
