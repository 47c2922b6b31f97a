package io.sluice.it

import java.sql.Timestamp
import java.util.{TimeZone, UUID}

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.hadoop.hive.common.`type`.HiveDecimal
import org.apache.hadoop.hive.ql.exec.vector._
import org.apache.orc.{OrcFile, TypeDescription}

/** Writes with ORC's own library the files that Spark's writer cannot. */
object OrcFiles {
  private lazy val hadoopConf = new Configuration()

  /** Adds a file to `directory`, and returns the directory. A row, like a struct, is a Seq. */
  def write(
      directory: String,
      fields: String,
      rows: Seq[Seq[Any]],
      configure: OrcFile.WriterOptions => OrcFile.WriterOptions = identity): String = {
    val schema = TypeDescription.fromString(s"struct<$fields>")
    val options = configure(OrcFile.writerOptions(hadoopConf).setSchema(schema))
    val writer = OrcFile.createWriter(new Path(directory, s"${UUID.randomUUID()}.orc"), options)
    val batch = schema.createRowBatch(rows.size)
    batch.cols.foreach {
      case days: DateColumnVector => days.changeCalendar(options.getProlepticGregorian, false)
      case times: TimestampColumnVector =>
        times.changeCalendar(options.getProlepticGregorian, false)
      case _ =>
    }
    for ((values, row) <- rows.zipWithIndex) fill(batch.cols, row, values)
    batch.size = rows.size
    try writer.addRowBatch(batch)
    finally writer.close()
    directory
  }

  private def fill(columns: Array[ColumnVector], row: Int, values: Seq[Any]): Unit =
    columns.zip(values).foreach {
      case (column, null) =>
        column.noNulls = false
        column.isNull(row) = true
      case (column: LongColumnVector, number: Number) => column.vector(row) = number.longValue
      case (column: DecimalColumnVector, text: String) => column.set(row, HiveDecimal.create(text))
      case (column: TimestampColumnVector, time: Timestamp) => column.set(row, time)
      case (column: BytesColumnVector, text: String) =>
        val bytes = text.getBytes("UTF-8")
        column.setRef(row, bytes, 0, bytes.length)
      case (column: StructColumnVector, fields: Seq[_]) => fill(column.fields, row, fields)
      case other => throw new IllegalArgumentException(other.toString)
    }

  /** ORC writes and reads in the JVM's zone, whatever the session's is. */
  def inZone[T](zone: String)(body: => T): T = {
    val before = TimeZone.getDefault
    TimeZone.setDefault(TimeZone.getTimeZone(zone))
    try body
    finally TimeZone.setDefault(before)
  }
}
