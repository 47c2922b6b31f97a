package io.sluice.it

import java.sql.Timestamp
import java.util.{TimeZone, UUID}

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.hadoop.hive.common.`type`.HiveDecimal
import org.apache.hadoop.hive.ql.exec.vector._
import org.apache.orc.{OrcFile, OrcProto, OrcUtils, TypeDescription}
import org.apache.orc.OrcProto.{ColumnEncoding, Footer, PostScript, StripeFooter, StripeInformation}

/** Writes with ORC's own library the files that Spark's writer cannot. */
object OrcFiles {
  private lazy val hadoopConf = new Configuration()

  /** The only list of its column, with this many NULLs. */
  final case class NullElements(count: Int)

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
      case (column: ListColumnVector, NullElements(count)) =>
        column.lengths(row) = count.toLong
        column.child.isRepeating = true
        fill(Array(column.child), 0, Seq(null))
      case other => throw new IllegalArgumentException(other.toString)
    }

  /** A file that no writer would make: one row of a string `id`, in a dictionary of empty strings. */
  def withEmptyEntries(entries: Int): Array[Byte] = {
    def bytes(values: Int*) = values.map(_.toByte).toArray
    // Runs of 3 and of 512 zeros.
    val (keys, lengths) = (bytes(0, 0), Array.fill(entries / 512)(bytes(0xc1, 0xff, 0, 0)).flatten)
    def stream(kind: OrcProto.Stream.Kind, stored: Array[Byte]) =
      OrcProto.Stream.newBuilder.setColumn(1).setKind(kind).setLength(stored.length.toLong)
    val stripeFooter = StripeFooter.newBuilder
      .addStreams(stream(OrcProto.Stream.Kind.DATA, keys))
      .addStreams(stream(OrcProto.Stream.Kind.LENGTH, lengths))
      .addColumns(ColumnEncoding.newBuilder.setKind(ColumnEncoding.Kind.DIRECT))
      .addColumns(ColumnEncoding.newBuilder
        .setKind(ColumnEncoding.Kind.DICTIONARY_V2)
        .setDictionarySize(entries))
      .build
      .toByteArray
    val stripe = StripeInformation.newBuilder
      .setOffset(3)
      .setDataLength(keys.length.toLong + lengths.length)
      .setFooterLength(stripeFooter.length.toLong)
      .setNumberOfRows(1)
    val types = OrcUtils.getOrcTypes(TypeDescription.fromString("struct<id:string>"))
    val footer = Footer.newBuilder.addStripes(stripe).addAllTypes(types).build.toByteArray
    val postscript =
      PostScript.newBuilder.setFooterLength(footer.length.toLong).setMagic("ORC").build.toByteArray
    Array(
      "ORC".getBytes("UTF-8"),
      keys,
      lengths,
      stripeFooter,
      footer,
      postscript,
      bytes(postscript.length)).flatten
  }

  /** ORC writes and reads in the JVM's zone, whatever the session's is. */
  def inZone[T](zone: String)(body: => T): T = inZoneOf(TimeZone.getTimeZone(zone))(body)

  def inZoneOf[T](zone: TimeZone)(body: => T): T = {
    val before = TimeZone.getDefault
    TimeZone.setDefault(zone)
    try body
    finally TimeZone.setDefault(before)
  }
}
