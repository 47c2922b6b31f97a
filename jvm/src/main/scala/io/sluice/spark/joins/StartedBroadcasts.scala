package io.sluice.spark.joins

import java.util.concurrent.TimeUnit
import java.util.concurrent.atomic.AtomicReference

import scala.concurrent.duration._
import scala.util.Try

import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeLike, Exchange}

import io.sluice.spark.plan.JoinFilter

/**
 * AQE refuses a new plan that has more shuffles, and then launches a waiting scan from the old one.
 * The scan can still wait there for a broadcast that has started, since that needs nothing of AQE.
 */
private[joins] final class StartedBroadcasts(estimates: Estimates) {
  import StartedBroadcasts._

  /** One for all scans of a plan, and short, because a launch can hold up AQE. */
  private val deadline = 10.seconds.fromNow

  /** For the flows to one column, a filter by one of the keys for which its scan waits. */
  def filter(flows: Seq[KeyFlow], keys: Seq[Column]): Option[JoinFilter] = {
    val filters = for {
      flow <- flows
      key <- flow.sources if keys.exists(_.node eq key.node)
      filter <- byKey(flow.column, key, estimates.mostKeys(flow.scan, key.node, isShuffle = false))
    } yield filter
    filters.headOption
  }

  /** None unless `key` is of a broadcast that has started, or reads no other exchange. */
  private def byKey(column: String, key: Column, mostRows: Long) =
    Some(key.node).collect {
      case stage: BroadcastQueryStageExec => (stage.broadcast, new Slot(stage.broadcast))
      case exchange: BroadcastExchangeLike if !exchange.child.exists(_.isInstanceOf[Exchange]) =>
        (exchange, slotOf(exchange))
    }.map { case (planned, started) =>
      val origin = s"broadcast ${planned.id}.${key.position}"
      def supply = Option(started.get)
        .flatMap(awaited(_, mostRows))
        .map(new BroadcastKeys(_, key.position, key.attribute.dataType))
      new JoinFilter(column, Some(origin), key.attribute.name, _ => supply)
    }

  /** AQE itself reports a failure. `executeBroadcast` would add a timeout that cancels the job. */
  private def awaited(exchange: BroadcastExchangeLike, mostRows: Long) =
    Try(exchange.relationFuture.get(deadline.timeLeft.toNanos, TimeUnit.NANOSECONDS)).toOption
      .filter(_ => exchange.runtimeStatistics.rowCount.exists(_ <= mostRows))
      .map(_.asInstanceOf[Broadcast[AnyRef]])
}

private[joins] object StartedBroadcasts {
  private type Slot = AtomicReference[BroadcastExchangeLike]

  /** AQE starts a copy of an exchange, which has the same tags. */
  private val Started = TreeNodeTag[Slot]("sluice.started")

  /** Shows the earlier plans which of their exchanges have started. */
  def announce(plan: SparkPlan): Unit = plan.foreach {
    case stage: BroadcastQueryStageExec =>
      stage.broadcast.getTagValue(Started).foreach(_.set(stage.broadcast))
    case _ =>
  }

  private def slotOf(exchange: BroadcastExchangeLike) = {
    val slot = exchange.getTagValue(Started).getOrElse(new Slot)
    exchange.setTagValue(Started, slot)
    slot
  }
}
