package io.sluice.spark.v2

import org.apache.spark.sql.connector.metric.{CustomMetric, CustomSumMetric, CustomTaskMetric}

import io.sluice.spark.{NativeScan, TaskReader}

/** A counter in the SQL tab, known by its label. */
final class SluiceMetric(label: String) extends CustomSumMetric {

  /** Spark makes an instance by reflection, only to add up the tasks' values. */
  def this() = this("")

  override def name(): String = label
  override def description(): String = label
}

private[spark] object SluiceMetric {
  def all(isNative: Boolean): Array[CustomMetric] =
    (TaskReader.SplitsLeftToSpark +: (if (isNative) NativeScan.metricLabels else Nil)).map {
      label =>
        if (label == NativeScan.PeakMemoryLabel) new SluicePeakMetric else new SluiceMetric(label)
    }.toArray
}

final class SluicePeakMetric extends CustomMetric {
  override def name(): String = NativeScan.PeakMemoryLabel
  override def description(): String = name()
  override def aggregateTaskMetrics(peaks: Array[Long]): String =
    peaks.foldLeft(0L)(_ max _).toString
}

private[spark] final case class SluiceTaskMetric(name: String, value: Long) extends CustomTaskMetric
