package io.sluice.it

import java.io.{ByteArrayInputStream, ByteArrayOutputStream, File}
import java.nio.{ByteBuffer, ByteOrder}
import java.nio.file.Files
import java.util.UUID

import scala.collection.JavaConverters._

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.parquet.example.data.Group
import org.apache.parquet.example.data.simple.SimpleGroup
import org.apache.parquet.format.{
  ColumnChunk,
  ColumnIndex,
  ColumnMetaData,
  FileMetaData,
  OffsetIndex,
  Util
}
import org.apache.parquet.hadoop.example.ExampleParquetWriter
import org.apache.parquet.io.api.Binary
import org.apache.parquet.schema.{MessageType, MessageTypeParser}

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
      configure: Builder => Builder = identity): String =
    writeGroups(directory, fields, configure)(schema =>
      rows.iterator.map(fill(new SimpleGroup(schema), _)))

  /** One row, whose list of strings `id` has this many NULLs. */
  def writeNullElements(directory: String, count: Int): String = {
    val fields =
      "required group id (LIST) { repeated group list { optional binary element (UTF8); } }"
    writeGroups(directory, fields, identity) { schema =>
      val row = new SimpleGroup(schema)
      val element = new SimpleGroup(schema.getType(0).asGroupType.getType(0).asGroupType)
      row.add(
        0,
        new SimpleGroup(schema.getType(0).asGroupType) {
          override def getFieldRepetitionCount(field: Int) = count
          override def getGroup(field: Int, index: Int) = element
        })
      Iterator(row)
    }
  }

  private def writeGroups(directory: String, fields: String, configure: Builder => Builder)(
      rows: MessageType => Iterator[Group]): String = {
    val schema = MessageTypeParser.parseMessageType(s"message file { $fields }")
    val file = new Path(directory, s"${UUID.randomUUID()}.parquet")
    val writer =
      configure(ExampleParquetWriter.builder(file).withConf(hadoopConf).withType(schema)).build()
    try rows(schema).foreach(writer.write)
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

  /** Rewrites a file's footer, as a writer with other habits or faults would have left it. */
  def editFooter(file: File)(edit: FileMetaData => Unit): Unit =
    editTail(file)((footer, _) => edit(footer))

  /** The bytes before a footer. An index that is edited is written anew at their end. */
  final class Body(val bytes: Array[Byte]) {
    private[ParquetFiles] val added = new ByteArrayOutputStream

    def editColumnIndex(chunk: ColumnChunk)(edit: ColumnIndex => Any): Unit =
      if (chunk.isSetColumn_index_offset) {
        val index = Util.readColumnIndex(from(chunk.getColumn_index_offset))
        edit(index)
        val (offset, length) = append(Util.writeColumnIndex(index, _))
        chunk.setColumn_index_offset(offset).setColumn_index_length(length): Unit
      }

    def editOffsetIndex(chunk: ColumnChunk)(edit: OffsetIndex => Any): Unit = {
      val index = Util.readOffsetIndex(from(chunk.getOffset_index_offset))
      edit(index)
      val (offset, length) = append(Util.writeOffsetIndex(index, _))
      chunk.setOffset_index_offset(offset).setOffset_index_length(length): Unit
    }

    private def from(offset: Long) = new ByteArrayInputStream(bytes, offset.toInt, bytes.length)

    private def append(write: ByteArrayOutputStream => Unit) = {
      val before = added.size
      write(added)
      (bytes.length.toLong + before, added.size - before)
    }
  }

  def footer(file: File): FileMetaData = footerAndStart(Files.readAllBytes(file.toPath))._1

  private def footerAndStart(bytes: Array[Byte]) = {
    val length = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getInt(bytes.length - 8)
    val start = bytes.length - 8 - length
    (Util.readFileMetaData(new ByteArrayInputStream(bytes, start, length)), start)
  }

  def editTail(file: File)(edit: (FileMetaData, Body) => Unit): Unit = {
    val bytes = Files.readAllBytes(file.toPath)
    val (footer, start) = footerAndStart(bytes)
    val body = new Body(bytes.take(start))
    edit(footer, body)
    val edited = new ByteArrayOutputStream
    Util.writeFileMetaData(footer, edited)
    val tail = littleEndian(edited.size, 4) ++ bytes.takeRight(4)
    Files.write(file.toPath, body.bytes ++ body.added.toByteArray ++ edited.toByteArray ++ tail)
    Files.deleteIfExists(file.toPath.resolveSibling(s".${file.getName}.crc")): Unit
  }

  /** As `write`, but Sluice leaves the file to Spark. */
  def writeNotNative(directory: String, fields: String, rows: Seq[Seq[Any]]): String = {
    def files = Option(new File(directory).listFiles()).toSeq.flatten
    val before = files
    write(directory, fields, rows)
    files.diff(before).filter(_.getName.endsWith(".parquet")).foreach(makeNotNative)
    directory
  }

  /** Sluice then leaves the file to Spark, whose reader ignores a chunk's claim to be in another. */
  def makeNotNative(file: File): Unit = editFooter(file) {
    _.getRow_groups.forEach(_.getColumns.forEach(_.setFile_path("another"): Unit))
  }

  def chunks(footer: FileMetaData): Seq[ColumnMetaData] =
    footer.getRow_groups.asScala.toSeq.flatMap(_.getColumns.asScala).map(_.getMeta_data)

  def int96(julianDay: Int, nanos: Long): Array[Byte] =
    littleEndian(nanos, 8) ++ littleEndian(julianDay, 4)

  private def littleEndian(value: BigInt, width: Int) = fixedBytes(value, width).reverse

  /** Two's complement, big-endian, in exactly `width` bytes. */
  def fixedBytes(value: BigInt, width: Int): Array[Byte] = {
    val bytes = value.toByteArray
    Array.fill[Byte](width - bytes.length)(if (value < 0) -1 else 0) ++ bytes
  }

}
