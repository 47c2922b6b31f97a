package io.sluice.spark.takeover

import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.connector.read.SupportsReportStatistics
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec

import io.sluice.spark.formats.iceberg.NativeIcebergScan
import io.sluice.spark.plan.{ComputedFilter, Conditions, Expr, ScanPlan}
import io.sluice.spark.source.{Decision, SluiceFileFormat, SluiceScan}

/** One of Spark's scan nodes that reads rows natively, whichever way it came to. */
private[spark] final class NativeScanNode(
    val node: SparkPlan,
    val plan: ScanPlan,
    options: Map[String, String],
    val withPlan: ScanPlan => SparkPlan) {

  /** The columns that files hold. */
  def stored: Seq[Attribute] = node.output.take(plan.schema.columns.size)

  /** Of its files, or of as much of them as a V2 scan expects to return. */
  def sizeInBytes: Long = node match {
    case files: FileSourceScanExec => files.relation.sizeInBytes
    case _ =>
      val reported = Some(node).collect { case batches: BatchScanExec => batches.scan }.collect {
        case scan: SupportsReportStatistics => scan.estimateStatistics
      }
      reported.fold(0L)(_.sizeInBytes.orElse(0))
  }

  def skipsCorruptFiles: Boolean = new FileSourceOptions(options).ignoreCorruptFiles

  def skipsMissingFiles: Boolean = new FileSourceOptions(options).ignoreMissingFiles
}

private[spark] object NativeScanNode {

  /** Those that have not become part of a query stage. */
  def under(top: SparkPlan): Seq[NativeScanNode] = top.collectLeaves().flatMap(unapply)

  def unapply(node: SparkPlan): Option[NativeScanNode] = (node match {
    case files: FileSourceScanExec =>
      Some(files.relation.fileFormat).collect { case ours: SluiceFileFormat =>
        (ours, ours.decision)
      }.collect { case (ours, Some(native: Decision.Native)) =>
        val withPlan =
          (plan: ScanPlan) => FileTakeover.decided(files, ours.deciding(native.copy(plan = plan)))
        new NativeScanNode(node, native.plan, files.relation.options, withPlan)
      }
    case batches: BatchScanExec =>
      Some(batches.scan).collect {
        case source: SluiceScan =>
          new NativeScanNode(
            node,
            source.plan,
            source.options,
            plan => batches.copy(scan = source.withPlan(plan)))
        case iceberg: NativeIcebergScan =>
          new NativeScanNode(
            node,
            iceberg.plan,
            Map.empty,
            plan => batches.copy(scan = iceberg.withPlan(plan)))
      }
    case _ => None
  }).filter(scan => scan.plan.isNative && scan.plan.aggregates.isEmpty && scan.plan.limit.isEmpty)
}

/**
 * A native scan with the Projects and Filters that stand on it.
 *
 * @param conjuncts over the scan's output, in the order in which Spark evaluates them
 * @param aliases what the Projects compute, likewise
 */
private[spark] final case class Pipeline(
    scan: NativeScanNode,
    conjuncts: Seq[Expression] = Nil,
    aliases: Map[ExprId, Expression] = Map.empty) {

  def overScan(expression: Expression): Expression =
    if (aliases.isEmpty) expression
    else
      expression.transformUp { case column: Attribute => aliases.getOrElse(column.exprId, column) }

  /** The same nodes, over a scan with another plan. */
  def replanned(top: SparkPlan, plan: ScanPlan): SparkPlan =
    top.transformUp { case node if node eq scan.node => scan.withPlan(plan) }
}

private[spark] object Pipeline {

  /** None if anything in it depends on which rows it meets, as `rand()` does. */
  def unapply(plan: SparkPlan): Option[Pipeline] = plan match {
    case NativeScanNode(scan) => Some(Pipeline(scan))
    case ProjectExec(columns, Pipeline(below)) if columns.forall(_.deterministic) =>
      val computed = columns.collect { case alias: Alias =>
        alias.exprId -> below.overScan(alias.child)
      }
      // Each Project may use a column several times, so inlining can multiply the size.
      if (!computed.forall { case (_, value) => Expr.isSmall(value) }) None
      else Some(below.copy(aliases = below.aliases ++ computed))
    case FilterExec(condition, Pipeline(below)) if condition.deterministic =>
      val conjuncts = ComputedFilter.inSparksOrder(Conditions.conjuncts(condition))
      Some(below.copy(conjuncts = below.conjuncts ++ conjuncts.map(below.overScan)))
    case _ => None
  }
}
