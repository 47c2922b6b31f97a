package io.sluice.spark.takeover

import scala.util.Try

import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.execution.{SQLExecution, SparkPlan}
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.sluice.SplitBytes

import io.sluice.spark.read.ScanMetrics

/** The size of a scan that is left to Spark, under a label that gives the reason. No task has a part in it. */
private[takeover] final class LeftSize(reason: String, context: SparkContext) {
  private val metric = SQLMetrics.createSizeMetric(context, ScanMetrics.leftBecause(reason))

  def entry: (String, SQLMetric) = "sizeLeftToSpark" -> metric

  def post(scan: SparkPlan, launched: RDD[_]): Unit = {
    // If listing fails, it is for the job to say so.
    val bytes = Try(scan match {
      case batches: BatchScanExec => SplitBytes.of(batches.inputPartitions)
      case _ => SplitBytes.of(launched)
    })
    metric.set(bytes.getOrElse(0L))
    val execution = context.getLocalProperty(SQLExecution.EXECUTION_ID_KEY)
    SQLMetrics.postDriverMetricUpdates(context, execution, Seq(metric))
  }
}
