package io.sluice.spark.read

import org.apache.spark.SparkContext
import org.apache.spark.sql.connector.metric.{CustomMetric, CustomSumMetric, CustomTaskMetric}
import org.apache.spark.util.{AccumulatorV2, LongAccumulator}

import io.sluice.spark.jni.Library
import io.sluice.spark.plan.ScanPlan

/** A scan's counters, known by their labels, in the forms in which Spark takes them. */
private[spark] object ScanMetrics {
  type Accumulator = AccumulatorV2[java.lang.Long, java.lang.Long]

  val SplitsLeftToSpark: String = "splits read by Spark"
  val DeletedRows: String = "rows dropped as deleted"
  val PeakMemory: String = "peak native memory of a task, bytes"

  // Positions among the native library's counters.
  private[read] val BytesRead: Int = 0
  private[read] lazy val deletedRows: Int = Library.metricLabels.indexOf(DeletedRows)
  private[read] lazy val reducedRows: Seq[Int] =
    Seq("rows dropped by the filter", "rows dropped by top-N", "rows aggregated natively").map(
      Library.metricLabels.indexOf(_))
  lazy val peakMemory: Int = Library.metricLabels.indexOf(PeakMemory)

  /** For a V2 scan, which shows them in the SQL tab. */
  def custom(plan: ScanPlan): Array[CustomMetric] =
    declared[CustomMetric](plan)(new SluiceMetric(_), new SluicePeakMetric).map(_._2).toArray

  def ofTask(values: Seq[(String, Long)]): Array[CustomTaskMetric] =
    values.map { case (label, value) => TaskMetric(label, value) }.toArray

  /** For Spark's file scan, whose own set of metrics is fixed. They show on the stage. */
  def accumulators(plan: ScanPlan, context: SparkContext): Map[String, Accumulator] = {
    val all = declared[Accumulator](plan)(_ => new LongAccumulator, new PeakAccumulator)
    all.foreach { case (label, accumulator) => context.register(accumulator, s"Sluice: $label") }
    all.toMap
  }

  private def declared[T](plan: ScanPlan)(sum: String => T, peak: => T): Seq[(String, T)] = {
    val labels = SplitsLeftToSpark +: (if (plan.isNative) Library.metricLabels else Nil)
    labels.map(label => label -> (if (label == PeakMemory) peak else sum(label)))
  }

  private final case class TaskMetric(name: String, value: Long) extends CustomTaskMetric
}

final class SluiceMetric(label: String) extends CustomSumMetric {

  /** Spark makes an instance by reflection, only to add up the tasks' values. */
  def this() = this("")

  override def name(): String = label
  override def description(): String = label
}

final class SluicePeakMetric extends CustomMetric {
  override def name(): String = ScanMetrics.PeakMemory
  override def description(): String = name()
  override def aggregateTaskMetrics(peaks: Array[Long]): String =
    peaks.foldLeft(0L)(_ max _).toString
}

/** The greatest of the values that are added. */
private final class PeakAccumulator(private var peak: Long = 0) extends ScanMetrics.Accumulator {
  override def isZero: Boolean = peak == 0
  override def copy(): PeakAccumulator = new PeakAccumulator(peak)
  override def reset(): Unit = peak = 0
  override def add(value: java.lang.Long): Unit = peak = peak.max(value)
  override def merge(other: ScanMetrics.Accumulator): Unit = add(other.value)
  override def value: java.lang.Long = peak
}
