package io.sluice.spark.read

import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.sluice.SparkInternals

/** Which reader has had each of a task's splits. */
private[read] final class SplitCounts(ofScan: LeftSplitsAccumulator.OfTask) {
  private var bytes = 0L
  private var left: Seq[LeftSplits] = Vector.empty
  private var isReported = false

  def addNative(split: PartitionedFile): Unit = bytes += split.length

  def addLeftToSpark(split: PartitionedFile, reason: String): Unit = {
    val (why, file) = (SparkInternals.redact(reason), SparkInternals.redact(split.urlEncodedPath))
    bytes += split.length
    left = LeftSplits.merged(left, LeftSplits(why, 1, split.length, file))
  }

  /** By label. */
  def metrics: Seq[(String, Long)] = Seq(
    ScanMetrics.SplitBytes -> bytes,
    ScanMetrics.SplitsLeftToSpark -> left.map(_.count).sum,
    ScanMetrics.Reason -> left.headOption.fold(0L)(first =>
      LeftSplitsAccumulator.numberOf(first.reason)))

  /** After the last split. */
  def report(): Unit = if (!isReported) {
    isReported = true
    left.foreach(splits => ofScan.add(splits.json))
  }
}
