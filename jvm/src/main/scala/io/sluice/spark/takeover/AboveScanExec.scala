package io.sluice.spark.takeover

import scala.reflect.ClassTag

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.vectorized.ColumnarBatch

import io.sluice.spark.plan.{Parameter, Streams}

/** Tells a native scan what Spark's scan node does not. Rows pass through untouched. */
trait AboveScanExec extends UnaryExecNode {

  /** Evaluating `scan` launches it. */
  protected def launch[T: ClassTag](scan: => RDD[T]): RDD[T]

  override protected def doExecute(): RDD[InternalRow] = launch(child.execute())
  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = launch(child.executeColumnar())
  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering
  override def supportsColumnar: Boolean = child.supportsColumnar
  override def vectorTypes: Option[Seq[String]] = child.vectorTypes
}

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
        // A V2 scan's reader is given all of its task's files.
        val files = scan.node match {
          case node: FileSourceScanExec => LookAheadExec(node, Streams.isPlanningBatch)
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
