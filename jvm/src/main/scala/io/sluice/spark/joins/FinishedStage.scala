package io.sluice.spark.joins

import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive._
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.execution.exchange._
import org.apache.spark.sql.execution.joins.sluice.HashedRelations

import io.sluice.spark.joins.KeyFlows.{Aggregation, EquiJoin}
import io.sluice.spark.plan.{KeySet, KeySupply}
import io.sluice.spark.takeover.{FieldsExec, NativeScanNode, PassThroughExec}

/** A query stage whose columns can give keys. */
private[joins] final class FinishedStage private (stage: QueryStageExec, exchange: Exchange) {
  val rows: Long = stage.getRuntimeStatistics.rowCount.get.toLong

  /** Its keys take a job. */
  def isShuffle: Boolean = exchange.isInstanceOf[ShuffleExchangeExec]

  /** The same for a stage that reuses it. */
  def origin(key: Column): String = s"${exchange.id}.${key.position}"

  def supply(key: Column): Option[KeySupply] =
    exchange match {
      case shuffle: ShuffleExchangeExec =>
        if (rows == 0) None else Some(ShuffleKeys.of(shuffle, rows, key.position))
      case _ =>
        Some(
          new BroadcastKeys(stage.executeBroadcast[AnyRef](), key.position, key.attribute.dataType))
    }
}

private[joins] object FinishedStage {
  def unapply(node: SparkPlan): Option[FinishedStage] = Some(node).collect {
    case stage: BroadcastQueryStageExec if stage.isMaterialized => (stage, stage.broadcast)
    case stage: ShuffleQueryStageExec if stage.isMaterialized => (stage, stage.shuffle)
  }.collect {
    case (stage, exchange) if canGiveKeys(exchange) => new FinishedStage(stage, exchange)
  }
    .filter(_.rows <= KeySet.MostRows)

  /** For an exchange or a stage, finished or not. */
  def canGiveKeys(node: SparkPlan): Boolean = node match {
    case stage: QueryStageExec => canGiveKeys(stage.plan)
    case reused: ReusedExchangeExec => canGiveKeys(reused.child)
    case broadcast: BroadcastExchangeExec => HashedRelations.areMadeBy(broadcast.mode)
    case shuffle: ShuffleExchangeExec => isRepeatable(shuffle)
    case _ => false
  }

  /** A shuffle that is lost is computed again, and must then have no key that the filter lacks. */
  private def isRepeatable(node: SparkPlan): Boolean = node match {
    case stage: QueryStageExec => isRepeatable(stage.plan)
    case reused: ReusedExchangeExec => isRepeatable(reused.child)
    case _: BroadcastExchangeLike => true
    case _ =>
      isKnown(node) && node.expressions.forall(_.deterministic) && node.children.forall(
        isRepeatable)
  }

  private def isKnown(node: SparkPlan) = node match {
    case _: FileSourceScanExec | _: RangeExec | _: LocalTableScanExec => true
    case scan: BatchScanExec => NativeScanNode.unapply(scan).nonEmpty
    case _: ProjectExec | _: FilterExec | _: SortExec | _: UnionExec | _: ExpandExec => true
    case EquiJoin(_) => true
    case Aggregation(_, _) =>
      node.expressions.collect { case call: AggregateExpression => call.aggregateFunction }.forall {
        case _: Count | _: Min | _: Max | _: Sum | _: Average => true
        // What `first` gives depends on the order of its rows.
        case _ => false
      }
    case _: ShuffleExchangeExec | _: AQEShuffleReadExec | _: PassThroughExec | _: FieldsExec => true
    case _: WholeStageCodegenExec | _: InputAdapter | _: ColumnarToRowExec => true
    case _ => false
  }
}
