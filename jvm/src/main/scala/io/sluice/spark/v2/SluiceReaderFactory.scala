package io.sluice.spark.v2

import org.apache.spark.SparkException
import org.apache.spark.sql.catalyst.{FileSourceOptions, InternalRow}
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.execution.datasources.{
  FilePartition,
  PartitionedFile,
  SchemaColumnConvertNotSupportedException
}
import org.apache.spark.sql.execution.datasources.v2.FilePartitionReaderFactory
import org.apache.spark.sql.execution.sluice.RowBatcher
import org.apache.spark.sql.vectorized.ColumnarBatch

import io.sluice.spark.{SluiceException, TaskReader, TaskSpec}

/**
 * Gives each task one [[TaskReader]]. Spark's own loop over the task's files drives it, and so
 * keeps `input_file_name()`, the options to ignore files, and its way of reporting errors.
 */
private[v2] final class SluiceReaderFactory(
    spec: TaskSpec,
    isColumnar: Boolean,
    fileOptions: FileSourceOptions)
    extends PartitionReaderFactory {

  override def supportColumnarReads(partition: InputPartition): Boolean = isColumnar

  override def createReader(partition: InputPartition): PartitionReader[InternalRow] =
    forTask(partition, _.createReader(partition), noRows)

  override def createColumnarReader(partition: InputPartition): PartitionReader[ColumnarBatch] =
    forTask(
      partition,
      _.createColumnarReader(partition),
      noRows.map(row => new RowBatcher(Iterator(row), spec.query.outputSchema, 1).next()))

  /** The aggregate of no rows. Spark sums the partial counts, and a sum of none would be NULL. */
  private def noRows = spec.query.aggregate.filter(_.groups.isEmpty).map { aggregate =>
    InternalRow.fromSeq(aggregate.functions.map(call => if (call.function == "count") 0L else null))
  }

  /** `read.parquet` skips a file whose types do not match, but Spark 3.5's V2 loop would not. */
  private def skippingMismatches[T](reader: PartitionReader[T]): PartitionReader[T] =
    new PartitionReader[T] {
      override def next(): Boolean =
        try reader.next()
        catch {
          case mismatch: SchemaColumnConvertNotSupportedException
              if fileOptions.ignoreCorruptFiles =>
            throw new RuntimeException(mismatch)
        }
      override def get(): T = reader.get()
      override def close(): Unit = reader.close()
    }

  private def forTask[T](
      partition: InputPartition,
      loopOverFiles: PartitionReaderFactory => PartitionReader[T],
      first: Option[T]): PartitionReader[T] = {
    val task = new TaskReader(spec, partition.asInstanceOf[FilePartition].files.toIndexedSeq)
    val files = loopOverFiles(new FilePartitionReaderFactory {
      override def options: FileSourceOptions = fileOptions
      override def buildReader(file: PartitionedFile): PartitionReader[InternalRow] =
        task.rows(file)
      override def buildColumnarReader(file: PartitionedFile): PartitionReader[ColumnarBatch] =
        skippingMismatches(task.batches(file))
    })
    new PartitionReader[T] {
      private var calls = 0L

      private def leading = first.filter(_ => calls == 1)

      override def next(): Boolean =
        try {
          calls += 1
          val hasNext = leading.nonEmpty || files.next()
          // A task that runs many partitions in turn closes their readers only at its end.
          if (!hasNext) task.close()
          hasNext
        } catch {
          // Spark's wrapper would hide our condition behind its own.
          case wrapper: SparkException if wrapper.getCause.isInstanceOf[SluiceException] =>
            throw wrapper.getCause
        }

      override def get(): T = leading.getOrElse(files.get())

      override def currentMetricsValues(): Array[CustomTaskMetric] = task.metrics.map {
        case (label, value) => SluiceTaskMetric(label, value)
      }.toArray

      override def close(): Unit =
        try files.close()
        finally task.close()
    }
  }
}
