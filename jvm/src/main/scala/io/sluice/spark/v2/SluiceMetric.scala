package io.sluice.spark.v2

import org.apache.spark.sql.connector.metric.{CustomMetric, CustomSumMetric, CustomTaskMetric}

import io.sluice.spark.NativeScan

/** A counter in the SQL tab, known by its label. */
final class SluiceMetric(label: String) extends CustomSumMetric {

  /** Spark makes an instance by reflection, only to add up the tasks' values. */
  def this() = this("")

  override def name(): String = label
  override def description(): String = label
}

final class SluicePeakMetric extends CustomMetric {
  override def name(): String = NativeScan.PeakMemoryLabel
  override def description(): String = name()
  override def aggregateTaskMetrics(peaks: Array[Long]): String =
    peaks.foldLeft(0L)(_ max _).toString
}

private[v2] final case class SluiceTaskMetric(name: String, value: Long) extends CustomTaskMetric
