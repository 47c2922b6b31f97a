package io.sluice.spark.joins

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.catalyst.optimizer.BuildLeft
import org.apache.spark.sql.catalyst.plans.{Inner, LeftSemi}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.HashAggregateExec
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec
import org.apache.spark.sql.internal.SQLConf

import io.sluice.spark.plan.Errors
import io.sluice.spark.takeover.{NativeScanNode, Pipeline, Reductions}

/**
 * Between a partial aggregate and its scans, broadcast joins treat all rows with the same keys alike.
 * Where the broadcasts have few keys, the scans aggregate by them, and Spark joins only those groups.
 * The stage gives the same rows, so equal exchanges stay equal.
 */
private[joins] object GroupsBelowJoins {

  /** A group costs more than a row, and a scan's rows are only guessed. */
  private val LeastRowsPerGroup = 8

  /** Without a GROUP BY Spark only probes for each row, which beats hashing into a large table. */
  private val MostGroupsForOneRow = 10000

  def apply(plan: SparkPlan, conf: SQLConf): SparkPlan = plan.transformUp {
    // Only an exchange is sure not to rely on how the groups are partitioned.
    case exchange: ShuffleExchangeExec =>
      exchange.mapChildren {
        case partial: HashAggregateExec if Reductions.isPlainPartial(partial) =>
          rewritten(partial, conf).getOrElse(partial)
        case other => other
      }
  }

  private def rewritten(partial: HashAggregateExec, conf: SQLConf) = for {
    (probe, steps) <- probeOf(partial.child, Nil)
    split <- SplitAggregate.of(partial, probe.outputSet)
    above = steps.flatMap(computedBy) ++ split.expressions
    if !above.exists(Errors.needsEveryRow(_, conf.ansiEnabled))
    keys = probe.output.filter(AttributeSet(above).contains)
    groups <- groupCount(keys, steps)
    if partial.groupingExpressions.nonEmpty || groups <= MostGroupsForOneRow
    if hasRowsFor(groups, probe, new Estimates(conf))
    grouped <- aggregated(probe, keys, split, conf)
  } yield split.merge(steps.foldLeft(grouped) {
    case (below, ProjectExec(columns, _)) =>
      val kept = columns.filter(_.references.subsetOf(below.outputSet))
      ProjectExec(kept ++ split.columns, below)
    case (below, step) => step.mapChildren(child => if (child eq probeSide(step)) below else child)
  })

  /** The scan or union under the lowest join, and the steps from there up. */
  private def probeOf(
      node: SparkPlan,
      steps: List[SparkPlan]): Option[(SparkPlan, List[SparkPlan])] = node match {
    case Pipeline(_) | _: UnionExec => Some((node, steps))
    case _: ProjectExec | _: FilterExec | _: BroadcastHashJoinExec =>
      probeOf(probeSide(node), node :: steps)
    case _ => None
  }

  private def probeSide(step: SparkPlan) = step match {
    case join: BroadcastHashJoinExec if join.buildSide == BuildLeft => join.right
    case _ => step.children.head
  }

  private def computedBy(step: SparkPlan) = step match {
    case ProjectExec(columns, _) => columns.filterNot(_.isInstanceOf[Attribute])
    case _ => step.expressions
  }

  /** Of the rows that have partners. None unless each key must be in a finished broadcast. */
  private def groupCount(keys: Seq[Attribute], steps: Seq[SparkPlan]) = {
    val bounds = for {
      join <- steps.collect { case join: BroadcastHashJoinExec => join }
      if join.joinType == Inner || join.joinType == LeftSemi
      stage <- join.children.filterNot(_ eq probeSide(join)).flatMap(FinishedStage.unapply)
      key <- (join.leftKeys ++ join.rightKeys).flatMap(KeyFlows.sameValue)
    } yield key.exprId -> BigInt(stage.rows)
    val byKey = keys.map(key => bounds.collect { case (id, rows) if id == key.exprId => rows })
    if (keys.isEmpty || byKey.contains(Nil)) None else Some(byKey.map(_.min).product)
  }

  private def hasRowsFor(groups: BigInt, probe: SparkPlan, estimates: Estimates) =
    NativeScanNode.under(probe).exists(estimates.rowsPerTask(_) >= groups * LeastRowsPerGroup)

  private def aggregated(
      probe: SparkPlan,
      keys: Seq[Attribute],
      split: SplitAggregate,
      conf: SQLConf): Option[SparkPlan] = {
    def ofScan(rows: SparkPlan) = {
      val own = AttributeMap(probe.output.zip(rows.output))
      val calls = split.calls.map(
        _.transform { case column: Attribute => own(column) }.asInstanceOf[AggregateExpression])
      Pipeline
        .unapply(rows)
        .filter(suits(_, keys.map(own), conf))
        .flatMap(_ => new Reductions(conf).grouped(rows, keys.map(own), calls, split.columns))
    }
    def of(rows: SparkPlan): Option[SparkPlan] = rows match {
      case union: UnionExec =>
        Some(union.children.flatMap(of)).filter(_.size == union.children.size).map(UnionExec(_))
      case _ => ofScan(rows)
    }
    of(probe)
  }

  /**
   * Spark computes a column only for the rows that come to need it. And if no join filter could reach
   * the scan, the rows without a partner would make groups too.
   */
  private def suits(pipeline: Pipeline, keys: Seq[Attribute], conf: SQLConf) = {
    val fromFiles = keys
      .map(pipeline.overScan)
      .filter(_.references.exists(AttributeSet(pipeline.scan.stored).contains))
    pipeline.aliases.values.forall(Errors.takesAnyValue) &&
    fromFiles.forall(KeyFlows.sameValue(_).nonEmpty) &&
    !pipeline.conjuncts.exists(Errors.needsEveryRow(_, conf.ansiEnabled))
  }
}
