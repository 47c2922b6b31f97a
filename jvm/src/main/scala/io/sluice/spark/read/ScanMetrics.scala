package io.sluice.spark.read

import org.apache.commons.lang3.StringUtils
import org.apache.spark.sql.connector.metric.{CustomMetric, CustomTaskMetric}
import org.apache.spark.sql.sluice.SparkInternals

import io.sluice.spark.jni.Library
import io.sluice.spark.plan.ScanPlan

/** A scan's counters, known by their labels. */
private[spark] object ScanMetrics {
  val SplitBytes: String = "size of splits"
  val SplitsLeftToSpark: String = "splits read by Spark"
  val Reason: String = "reason for Spark's reader"
  val RowsKept: String = "rows kept from Spark"
  val GroupsSkipped: String = "row groups skipped"
  val DeletedRows: String = "rows dropped as deleted"
  val PeakMemory: String = "peak native memory of a task, bytes"

  /** The label of the size of a scan that is not native goes on with the reason. */
  val LeftBecause: String = "left to Spark, because "

  // Positions among the native library's counters.
  private[read] val BytesRead: Int = 0
  private[read] lazy val deletedRows: Int = Library.metricLabels.indexOf(DeletedRows)
  private[read] lazy val returnedRows: Int = Library.metricLabels.indexOf("rows returned")
  private[read] lazy val reducedRows: Seq[Int] =
    Seq("rows dropped by the filter", "rows dropped by top-N", "rows aggregated natively").map(
      Library.metricLabels.indexOf(_))
  lazy val peakMemory: Int = Library.metricLabels.indexOf(PeakMemory)

  def all(plan: ScanPlan): Seq[String] = Seq(SplitBytes, SplitsLeftToSpark, Reason) ++
    (if (plan.isNative) RowsKept +: Library.metricLabels else Nil)

  /** For a V2 scan, which shows them in the SQL tab. */
  def custom(plan: ScanPlan): Array[CustomMetric] = all(plan).map {
    case PeakMemory => new SluicePeakMetric
    case Reason => new SluiceReasonMetric(Reason)
    case SplitBytes => new SluiceSizeMetric(SplitBytes)
    case label => new SluiceMetric(label)
  }.toArray[CustomMetric]

  def ofTask(values: Seq[(String, Long)]): Array[CustomTaskMetric] =
    values.map { case (label, value) => TaskMetric(label, value) }.toArray

  def leftBecause(reason: String): String = LeftBecause + forPage(SparkInternals.redact(reason))

  /** The SQL tab takes a metric's name and value for HTML, and a reason can quote users' text. */
  private[read] def forPage(reason: String): String =
    StringUtils.abbreviate(StringUtils.replaceChars(reason, "<>&\n", "()+ "), 300)

  private final case class TaskMetric(name: String, value: Long) extends CustomTaskMetric
}

/** Spark makes an instance of each kind by reflection, only to sum up the tasks' values. */
sealed abstract class LabelledMetric(label: String) extends CustomMetric {
  override def name(): String = label
  override def description(): String = label
}

final class SluiceMetric(label: String) extends LabelledMetric(label) {
  def this() = this("")

  override def aggregateTaskMetrics(counts: Array[Long]): String = counts.sum.toString
}

final class SluiceSizeMetric(label: String) extends LabelledMetric(label) {
  def this() = this("")

  override def aggregateTaskMetrics(sizes: Array[Long]): String =
    SparkInternals.bytesToString(sizes.sum)
}

final class SluicePeakMetric extends LabelledMetric(ScanMetrics.PeakMemory) {
  override def aggregateTaskMetrics(peaks: Array[Long]): String =
    peaks.foldLeft(0L)(_ max _).toString
}

/** Each task gives the number of its first reason. */
final class SluiceReasonMetric(label: String) extends LabelledMetric(label) {
  def this() = this("")

  override def aggregateTaskMetrics(numbers: Array[Long]): String = {
    val reasons = numbers.distinct.flatMap(LeftSplitsAccumulator.reasonOf(_))
    if (numbers.forall(_ == 0)) "none"
    else if (reasons.isEmpty) "see Sluice.report"
    else ScanMetrics.forPage(reasons.sorted.mkString("; "))
  }
}
