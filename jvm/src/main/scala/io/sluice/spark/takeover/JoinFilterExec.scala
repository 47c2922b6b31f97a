package io.sluice.spark.takeover

import scala.reflect.ClassTag

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

import io.sluice.spark.plan.Parameter

/**
 * Gets the keys for a scan's join filters, and shows the rows that each has dropped.
 *
 * @param subqueryResults those that give keys. Spark runs them before it runs this node.
 */
final case class JoinFilterExec(subqueryResults: Seq[Expression], child: SparkPlan)
    extends AboveScanExec {
  private def filters =
    NativeScanNode.under(child).flatMap(_.plan.joinFilters)

  override def nodeName: String = "SluiceJoinFilter"

  override lazy val metrics: Map[String, SQLMetric] = filters.zipWithIndex.map {
    case (filter, position) =>
      metricKey(position) -> SQLMetrics.createMetric(sparkContext, s"rows dropped by $filter")
  }.toMap

  private def metricKey(position: Int) = s"numDroppedRows$position"

  override protected def launch[T: ClassTag](scan: => RDD[T]): RDD[T] = {
    for ((filter, position) <- filters.zipWithIndex) {
      val result = subqueryResults.find(Parameter.idOf(_) == filter.subquery).map(_.eval())
      filter.launch(result, metrics(metricKey(position)))
    }
    scan
  }

  override protected def stringArgs: Iterator[Any] = Iterator(filters)

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}
