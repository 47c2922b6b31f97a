package io.sluice.spark.v2

import org.apache.spark.SparkException
import org.apache.spark.sql.catalyst.{FileSourceOptions, InternalRow}
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.execution.datasources.v2.FilePartitionReaderFactory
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

  override def createReader(partition: InputPartition): PartitionReader[InternalRow] = forTask(
    _.createReader(partition))

  override def createColumnarReader(partition: InputPartition): PartitionReader[ColumnarBatch] =
    forTask(_.createColumnarReader(partition))

  private def forTask[T](
      loopOverFiles: PartitionReaderFactory => PartitionReader[T]): PartitionReader[T] = {
    val task = new TaskReader(spec)
    val files = loopOverFiles(new FilePartitionReaderFactory {
      override def options: FileSourceOptions = fileOptions
      override def buildReader(file: PartitionedFile): PartitionReader[InternalRow] = task
        .openWithSpark(file)
      override def buildColumnarReader(file: PartitionedFile): PartitionReader[ColumnarBatch] = task
        .openBatches(file)
    })
    new PartitionReader[T] {
      override def next(): Boolean =
        try files.next()
        catch {
          // Spark's wrapper would hide our condition behind its own.
          case wrapper: SparkException if wrapper.getCause.isInstanceOf[SluiceException] =>
            throw wrapper.getCause
        }

      override def get(): T = files.get()

      override def currentMetricsValues(): Array[CustomTaskMetric] =
        task.metrics.map { case (label, value) => SluiceTaskMetric(label, value) }.toArray

      override def close(): Unit =
        try files.close()
        finally task.close()
    }
  }
}
