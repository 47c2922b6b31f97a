package io.sluice.spark.takeover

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
  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering
  override def supportsColumnar: Boolean = child.supportsColumnar
  override def vectorTypes: Option[Seq[String]] = child.vectorTypes
}

/** Runs after every rule of Spark's that looks for a scan, and may meet its own output. */
private[spark] object AboveScan extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan = {
    lazy val subqueries = plan.flatMap(_.expressions).flatMap(Parameter.subqueriesIn)
    plan.transformUp {
      case above: AboveScanExec => above.child
      case NativeScanNode(scan) =>
        // A V2 scan's reader is given all of its task's files.
        val files = scan.node match {
          case node: FileSourceScanExec => LookAheadExec(node, Streams.isPlanningBatch)
          case node => node
        }
        val wanted = scan.plan.computed.subqueries
        val found = wanted.flatMap(id => subqueries.find(Parameter.idOf(_).contains(id)))
        val below =
          if (found.isEmpty || found.size < wanted.size) files
          else SubqueryResultsExec(found, files)
        if (scan.plan.joinFilters.isEmpty) below else JoinFilterExec(below)
    }
  }
}

/** Spark runs a node's subqueries before the node, which then gives their results to the scan. */
final case class SubqueryResultsExec(parameters: Seq[Expression], child: SparkPlan)
    extends AboveScanExec {
  override def nodeName: String = "SluiceSubqueries"

  private def publish(): Unit = child.collectLeaves().flatMap(NativeScanNode.unapply).foreach {
    _.plan.parameters.encoded = Some(parameters.map(Parameter.result))
  }

  override protected def doExecute(): RDD[InternalRow] = {
    publish()
    child.execute()
  }

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = {
    publish()
    child.executeColumnar()
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}
