package io.sluice.spark.takeover

import org.apache.spark.SPARK_VERSION
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, MapFromArrays, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarToRowExec, SparkPlan, UnaryExecNode}

/** Ends a stage of generated code, so that the nodes above it get copies of rows and not views of vectors. */
final case class UnsafeRowsExec(child: SparkPlan) extends UnaryExecNode {
  override def nodeName: String = "SluiceUnsafeRows"
  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering
  override protected def doExecute(): RDD[InternalRow] = child.execute()

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

/**
 * Before 3.5.4, Spark loses the NULLs of a vector's array when it copies it, which `map_from_arrays`
 * does (SPARK-48019, SPARK-49959). Sluice has vectors in places where Spark has none.
 */
private[takeover] object UnsafeRows extends Rule[SparkPlan] {
  private val CopiesLoseNulls = SPARK_VERSION.matches("""3\.5\.[0-3](\D.*)?""")

  override def apply(plan: SparkPlan): SparkPlan =
    if (!CopiesLoseNulls || !plan.exists(copiesArrays)) plan
    else
      plan.transformUp {
        case UnsafeRowsExec(rows) => rows
        case rows: ColumnarToRowExec if NativeScanNode.under(rows).nonEmpty => UnsafeRowsExec(rows)
      }

  private def copiesArrays(node: SparkPlan) =
    node.expressions.exists(_.exists(_.isInstanceOf[MapFromArrays]))
}
