package io.sluice.spark.formats.iceberg

import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.connector.read.InputPartition

import io.sluice.spark.plan.{Fallback, ScanPlan}
import io.sluice.spark.read._
import io.sluice.spark.storage.Route

/** Reads Iceberg's partitions. Like Iceberg, it skips no missing or corrupt file, and wraps no error. */
private final class IcebergReaderFactory(
    plan: ScanPlan,
    fallback: Fallback,
    choice: Route.Choice,
    batchRows: Int,
    leftSplits: LeftSplitsAccumulator.OfTask)
    extends SluiceReaderFactory(
      isColumnar = true,
      new FileSourceOptions(
        Map("ignoreCorruptFiles" -> "false", "ignoreMissingFiles" -> "false"))) {

  override protected def isThrownAsIs(failure: Throwable): Boolean = true

  override protected def taskReader(input: InputPartition): TaskReader = {
    val files = IcebergLibrary.of(input).files(input, choice)
    val icebergs = new SparkReader(plan, files.rows, isVectorized = false, batchRows)
    new TaskReader(SplitReaders(plan, files, fallback, icebergs, leftSplits), files.splits)
  }

  /** With the two that Iceberg's own reader reports. */
  override protected def metrics(task: TaskReader): Seq[(String, Long)] = {
    val ours = task.metrics
    val deleted = ours.collect { case (ScanMetrics.DeletedRows, rows) => "numDeletes" -> rows }
    ours ++ deleted :+ ("numSplits" -> task.files.size.toLong)
  }
}
