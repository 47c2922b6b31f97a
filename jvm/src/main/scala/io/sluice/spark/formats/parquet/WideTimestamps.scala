package io.sluice.spark.formats.parquet

import java.math.{BigDecimal, BigInteger}
import java.nio.file.Files

import org.apache.commons.io.FileUtils
import org.apache.commons.lang3.reflect.FieldUtils
import org.apache.hadoop.fs.Path
import org.apache.hadoop.mapreduce.{Job, TaskAttemptContext}
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.execution.datasources.{FileFormat, OutputWriter, OutputWriterFactory}
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.types._

import io.sluice.spark.storage.FileKeys

/**
 * Writes timestamps in 96 bits. parquet-java refuses that annotation, so Spark writes the bytes to a
 * local file as decimals of that width, and the file is then copied with an amended footer.
 */
private[spark] object WideTimestamps {
  private val Key = "wideTimestamps"
  private val Bytes = 12
  private val Carrier = DecimalType(28, 0)

  /** As `format` does, unless the options name some columns. */
  def prepareWrite(
      format: FileFormat,
      session: SparkSession,
      job: Job,
      options: Map[String, String],
      schema: StructType): OutputWriterFactory = {
    val names = CaseInsensitiveMap(options)
      .get(Key)
      .toSeq
      .flatMap(_.split(','))
      .map(_.trim)
      .filter(_.nonEmpty)
    if (names.isEmpty) format.prepareWrite(session, job, options, schema)
    else {
      require(format.isInstanceOf[ParquetFileFormat], s"$Key is only for Parquet.")
      require(!FileKeys.hasFactory(job.getConfiguration), s"$Key cannot be used with encryption.")
      val wide = names.map { name =>
        val position =
          schema.indexWhere(field => session.sessionState.conf.resolver(field.name, name))
        require(
          schema.lift(position).exists(_.dataType.typeName.startsWith("timestamp")),
          s"$Key names '$name', which is not a top-level timestamp column that is stored in the files.")
        position
      }.toSet
      val carried = StructType(schema.zipWithIndex.map { case (field, position) =>
        if (wide(position)) field.copy(dataType = Carrier) else field
      })
      new Factory(format.prepareWrite(session, job, options, carried), schema, carried, wide)
    }
  }

  private[parquet] def hasNanos(timestamp: DataType): Boolean =
    timestamp != TimestampType && timestamp != TimestampNTZType

  /** The decimal whose big-endian bytes are the timestamp's little-endian ones. */
  private def carrying(timestamp: Any): Decimal = {
    def part(name: String) = BigInt(
      FieldUtils.readField(timestamp, name).asInstanceOf[Number].longValue)
    val count = timestamp match {
      case micros: Long => BigInt(micros)
      case _ => part("epochMicros") * 1000 + part("nanosWithinMicro")
    }
    val littleEndian = count.toByteArray.reverse.padTo(Bytes, (if (count < 0) -1 else 0).toByte)
    Decimal(new BigDecimal(new BigInteger(littleEndian)))
  }

  private final class Factory(
      sparks: OutputWriterFactory,
      schema: StructType,
      carried: StructType,
      wide: Set[Int])
      extends OutputWriterFactory {
    override def getFileExtension(context: TaskAttemptContext): String =
      sparks.getFileExtension(context)

    override def newInstance(
        target: String,
        unused: StructType,
        context: TaskAttemptContext): OutputWriter =
      new OutputWriter {
        private val scratch = Files.createTempDirectory("sluice-write")
        private val local = scratch.resolve("rows.parquet")
        private val writer = sparks.newInstance(new Path(local.toUri).toString, carried, context)
        private val changed = new GenericInternalRow(schema.size)

        override def path(): String = target

        override def write(row: InternalRow): Unit = {
          for (position <- schema.indices) {
            val value =
              if (row.isNullAt(position)) null else row.get(position, schema(position).dataType)
            changed.update(
              position,
              if (value != null && wide(position)) carrying(value) else value)
          }
          writer.write(changed)
        }

        override def close(): Unit =
          try {
            writer.close()
            val file = new Path(target)
            val out = file.getFileSystem(context.getConfiguration).create(file, false)
            try WideFooter.copy(local, out, schema, wide.map(schema(_)))
            finally out.close()
          } finally FileUtils.deleteQuietly(scratch.toFile): Unit
      }
  }
}
