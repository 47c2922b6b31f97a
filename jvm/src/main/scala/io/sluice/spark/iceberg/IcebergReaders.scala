package io.sluice.spark.iceberg

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.sluice.SparkInternals
import org.apache.spark.sql.vectorized.ColumnarBatch

import io.sluice.spark._
import io.sluice.spark.storage.Route
import io.sluice.spark.v2.SluiceTaskMetric

/** Reads Iceberg's partitions. Like Iceberg, it never skips a missing or a corrupt file. */
private final class IcebergReaders(
    query: ScanQuery,
    request: Array[Byte],
    fallback: Fallback,
    choice: Route.Choice,
    batchRows: Int)
    extends PartitionReaderFactory {

  override def supportColumnarReads(partition: InputPartition): Boolean = true

  override def createReader(partition: InputPartition): PartitionReader[InternalRow] =
    throw new SluiceException("SLUICE_INTERNAL_ERROR", "A columnar scan was asked for rows.")

  override def createColumnarReader(input: InputPartition): PartitionReader[ColumnarBatch] = {
    val partition = new Hidden.Partition(input)
    val files = partition.tasks.map(IcebergFiles.asSparks)
    val own =
      new SparkReader(query, file => partition.rows(IcebergFiles.task(file)), false, batchRows)
    val spec = TaskSpec(
      query,
      Some(request),
      new IcebergFiles(partition, choice),
      fallback,
      own,
      returnsDeletedRows = false)
    val task = new TaskReader(spec, files)
    new PartitionReader[ColumnarBatch] {
      private val unopened = files.iterator
      private var current: Option[PartitionReader[ColumnarBatch]] = None

      override def next(): Boolean = {
        var hasBatch = current.exists(_.next())
        while (!hasBatch && unopened.hasNext) {
          closeCurrent()
          val file = unopened.next()
          SparkInternals.setInputFile(
            IcebergFiles.task(file).file.location,
            file.start,
            file.length)
          current = Some(task.batches(file))
          hasBatch = current.exists(_.next())
        }
        // In a partitioned join one task has many readers, which Spark closes only at its end.
        if (!hasBatch) close()
        hasBatch
      }

      override def get(): ColumnarBatch = current.get.get()

      override def currentMetricsValues(): Array[CustomTaskMetric] = {
        val ours = task.metrics
        val deleted = ours.collect { case (NativeScan.DeletedRowsLabel, rows) =>
          "numDeletes" -> rows
        }
        val all = ours ++ deleted :+ ("numSplits" -> files.size.toLong)
        all.map { case (label, value) => SluiceTaskMetric(label, value) }.toArray
      }

      override def close(): Unit =
        try closeCurrent()
        finally task.close()

      private def closeCurrent(): Unit = {
        val closing = current
        current = None
        closing.foreach(_.close())
      }
    }
  }
}
