package io.sluice.spark.formats.parquet

import java.io.{BufferedInputStream, ByteArrayOutputStream, OutputStream}
import java.nio.{ByteBuffer, ByteOrder}
import java.nio.channels.{Channels, FileChannel}
import java.nio.file.Path

import scala.collection.JavaConverters._

import org.apache.commons.io.IOUtils
import org.apache.parquet.format._
import org.apache.spark.sql.execution.datasources.parquet.ParquetReadSupport
import org.apache.spark.sql.types.{StructField, StructType}

/** Makes timestamps of the decimals that carry them. */
private[parquet] object WideFooter {

  /** The footer's length and the magic. */
  private val TailBytes = 8

  def copy(file: Path, out: OutputStream, schema: StructType, wide: Set[StructField]): Unit = {
    val in = FileChannel.open(file)
    try {
      val tail = ByteBuffer.allocate(TailBytes).order(ByteOrder.LITTLE_ENDIAN)
      IOUtils.readFully(in.position(in.size - TailBytes), tail)
      val bytes = new BufferedInputStream(Channels.newInputStream(in.position(0)))
      IOUtils.copyLarge(bytes, out, 0, in.size - TailBytes - tail.getInt(0))
      val (footer, amended) = (Util.readFileMetaData(bytes), new ByteArrayOutputStream)
      wide.foreach(annotate(footer, _))
      footer.getKey_value_metadata.asScala
        .filter(_.getKey == ParquetReadSupport.SPARK_METADATA_KEY)
        .foreach(_.setValue(schema.json))
      Util.writeFileMetaData(footer, amended)
      amended.writeTo(out)
      out.write(tail.putInt(0, amended.size).array)
    } finally in.close()
  }

  private def annotate(footer: FileMetaData, column: StructField): Unit = {
    val unit =
      if (WideTimestamps.hasNanos(column.dataType)) TimeUnit.NANOS(new NanoSeconds)
      else TimeUnit.MICROS(new MicroSeconds)
    val isInstant = !column.dataType.typeName.startsWith("timestamp_ntz")
    for (element <- topLevel(footer.getSchema.asScala.toList.tail)
      if element.getName == column.name) {
      element.setLogicalType(LogicalType.TIMESTAMP(new TimestampType(isInstant, unit)))
      element.unsetConverted_type()
      element.unsetPrecision()
      element.unsetScale()
    }
    // The bounds are in the order of the decimals.
    for (group <- footer.getRow_groups.asScala; chunk <- group.getColumns.asScala)
      if (chunk.getMeta_data.getPath_in_schema.asScala == Seq(column.name)) {
        val counted = Option(chunk.getMeta_data.getStatistics).filter(_.isSetNull_count)
        chunk.getMeta_data.setStatistics(
          counted.map(old => new Statistics().setNull_count(old.getNull_count)).orNull)
        chunk.unsetColumn_index_offset()
        chunk.unsetColumn_index_length()
      }
  }

  /** The elements come depth first. */
  private def topLevel(elements: List[SchemaElement]): List[SchemaElement] = {
    val pending =
      elements.scanLeft(0)((inside, element) => (inside - 1).max(0) + element.getNum_children)
    elements.zip(pending).collect { case (element, 0) => element }
  }
}
