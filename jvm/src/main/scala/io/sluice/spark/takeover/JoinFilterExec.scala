package io.sluice.spark.takeover

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Gets the keys for a scan's join filters, and shows the rows that each has dropped. */
final case class JoinFilterExec(child: SparkPlan) extends AboveScanExec {
  private def filters =
    child.collectLeaves().flatMap(NativeScanNode.unapply).flatMap(_.plan.joinFilters)

  override def nodeName: String = "SluiceJoinFilter"

  override lazy val metrics: Map[String, SQLMetric] = filters.zipWithIndex.map {
    case (filter, position) =>
      metricKey(position) -> SQLMetrics.createMetric(sparkContext, s"rows dropped by $filter")
  }.toMap

  private def metricKey(position: Int) = s"numDroppedRows$position"

  private def launch(): Unit = filters.zipWithIndex.foreach { case (filter, position) =>
    filter.launch(metrics(metricKey(position)))
  }

  override protected def doExecute(): RDD[InternalRow] = {
    launch()
    child.execute()
  }

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = {
    launch()
    child.executeColumnar()
  }

  override protected def stringArgs: Iterator[Any] = Iterator(filters)

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}
