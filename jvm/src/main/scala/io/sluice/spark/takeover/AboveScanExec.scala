package io.sluice.spark.takeover

import scala.reflect.ClassTag

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}

import io.sluice.spark.plan.Parameter

/** Tells a native scan what Spark's scan node does not. */
trait AboveScanExec extends PassThroughExec

private[takeover] object AboveScanExec {

  /** The native scan that a node is, or stands for. */
  def scanAt(node: SparkPlan): Option[NativeScanNode] = node match {
    case above: AboveScanExec => scanAt(above.child)
    case _ => NativeScanNode.unapply(node)
  }
}

/** Runs after every rule of Spark's that looks for a scan, and may meet its own output. */
private[spark] object AboveScan extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan = {
    lazy val subqueries = plan.flatMap(_.expressions).flatMap(Parameter.subqueriesIn)
    def subquery(id: Parameter.Id) = subqueries.find(Parameter.idOf(_).contains(id))
    plan.transformUp {
      case above: AboveScanExec => above.child
      case NativeScanNode(scan) =>
        // Another extension's rule may have made a stock node of it.
        val files = scan.node match {
          case node: FileSourceScanExec => SluiceFileScan(node)
          case node => node
        }
        val wanted = scan.plan.computed.subqueries
        val found = wanted.flatMap(subquery)
        val below =
          if (found.isEmpty || found.size < wanted.size) files
          else SubqueryResultsExec(found, files)
        val joinFilters = scan.plan.joinFilters
        if (joinFilters.isEmpty) below
        else JoinFilterExec(joinFilters.flatMap(_.subquery).flatMap(subquery), below)
    }
  }
}

/** Spark runs a node's subqueries before the node, which then gives their results to the scan. */
final case class SubqueryResultsExec(parameters: Seq[Expression], child: SparkPlan)
    extends AboveScanExec {
  override def nodeName: String = "SluiceSubqueries"

  override protected def launch[T: ClassTag](scan: => RDD[T]): RDD[T] = {
    NativeScanNode
      .under(child)
      .foreach(_.plan.parameters.encoded = Some(parameters.map(Parameter.result)))
    scan
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}
