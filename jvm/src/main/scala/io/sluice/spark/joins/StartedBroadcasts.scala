package io.sluice.spark.joins

import java.util.concurrent.TimeUnit
import java.util.concurrent.atomic.AtomicReference

import scala.util.Try

import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeLike, Exchange}

import io.sluice.spark.plan.{JoinFilter, KeySupply}

/**
 * AQE refuses a new plan that has more shuffles, and then launches a waiting scan from the old one.
 * The scan can still wait there for a broadcast that has started, since that needs nothing of AQE.
 */
private[joins] object StartedBroadcasts {

  /** AQE starts a copy of an exchange, which has the same tags. */
  private val Started = TreeNodeTag[AtomicReference[BroadcastExchangeLike]]("sluice.started")

  /** Shows the earlier plans which of their exchanges have started. */
  def announce(plan: SparkPlan): Unit = plan.foreach {
    case stage: BroadcastQueryStageExec =>
      stage.broadcast.getTagValue(Started).foreach(_.set(stage.broadcast))
    case _ =>
  }

  /** None unless `key` is of a broadcast that has started, or reads no other exchange. */
  def filter(column: String, key: Column, mostRows: Long): Option[JoinFilter] =
    Some(key.node).collect {
      case stage: BroadcastQueryStageExec => new AtomicReference(stage.broadcast)
      case exchange: BroadcastExchangeLike if !exchange.child.exists(_.isInstanceOf[Exchange]) =>
        if (exchange.getTagValue(Started).isEmpty)
          exchange.setTagValue(Started, new AtomicReference[BroadcastExchangeLike])
        exchange.getTagValue(Started).get
    }.map { started =>
      new JoinFilter(
        column,
        Some(s"broadcast ${key.node.id}.${key.position}"),
        key.attribute.name,
        _ => Option(started.get).flatMap(keys(_, key, mostRows)))
    }

  /** AQE itself reports a failure. `executeBroadcast` would add a timeout that AQE does not have. */
  private def keys(
      exchange: BroadcastExchangeLike,
      key: Column,
      mostRows: Long): Option[KeySupply] =
    for {
      relation <- Try(
        exchange.relationFuture.get(Patience.MostNanos, TimeUnit.NANOSECONDS)).toOption
      if exchange.runtimeStatistics.rowCount.exists(_ <= mostRows)
    } yield new BroadcastKeys(
      relation.asInstanceOf[Broadcast[AnyRef]],
      key.position,
      key.attribute.dataType)
}
