package io.sluice.spark.joins

import java.util.{Timer, TimerTask}
import java.util.concurrent.CompletableFuture

import scala.concurrent.{Future, Promise}

import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.logical.{OneRowRelation, Statistics}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{BinaryExecNode, LeafExecNode, SparkPlan}
import org.apache.spark.sql.execution.adaptive.QueryStageExec
import org.apache.spark.sql.execution.exchange.BroadcastExchangeLike

import io.sluice.spark.plan.JoinFilter
import io.sluice.spark.takeover.NativeScanNode

/**
 * Keeps AQE from starting a scan's stage until it has planned again.
 *
 * AQE starts no stage above an unfinished one, and `right` becomes such a stage. As soon as it has,
 * this node leaves the plan, so the scan can start if AQE keeps its old plan. That stage also ends by
 * itself, so AQE cannot be left with nothing to wait for.
 *
 * @param ifRefused the scan's filters in that old plan, which can delay its launch: see [[StartedBroadcasts]]
 */
private[joins] final case class WaitExec(
    keys: Seq[String],
    @transient ifRefused: () => Seq[JoinFilter],
    left: SparkPlan,
    right: SparkPlan)
    extends BinaryExecNode {
  override def nodeName: String = "SluiceWaitForKeys"
  override def output: Seq[Attribute] = left.output
  override def outputPartitioning: Partitioning = left.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = left.outputOrdering

  override protected def doExecute(): RDD[InternalRow] = left.execute()
  override protected def doCanonicalize(): SparkPlan = left.canonicalized
  override def stringArgs: Iterator[Any] = Iterator(keys)

  override protected def withNewChildrenInternal(
      newLeft: SparkPlan,
      newRight: SparkPlan): SparkPlan = (newLeft, newRight) match {
    case (NativeScanNode(scan), _: QueryStageExec) => JoinFilters.added(scan, ifRefused())
    case (_, _: QueryStageExec) => newLeft
    case _ => copy(left = newLeft, right = newRight)
  }
}

/** Broadcasts nothing, and ends when its alarm rings. */
private[joins] final case class AlarmExchange(alarm: Alarm, child: SparkPlan)
    extends BroadcastExchangeLike {
  override def nodeName: String = "SluiceAlarm"
  override def runtimeStatistics: Statistics = Statistics(0, Some(0))
  override def relationFuture: java.util.concurrent.Future[Broadcast[Any]] =
    CompletableFuture.completedFuture(null)

  override protected def completionFuture: Future[Broadcast[Any]] = alarm.started
  override protected def doExecute(): RDD[InternalRow] = child.execute()
  override def stringArgs: Iterator[Any] = Iterator.empty
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

private[joins] object AlarmExchange {
  def create(): AlarmExchange = {
    val exchange = AlarmExchange(new Alarm, NoRowsExec(Nil))
    // Each stage needs one. This one is in no query, so AQE replaces nothing by the stage.
    exchange.setLogicalLink(OneRowRelation())
    exchange
  }
}

private[joins] final case class NoRowsExec(output: Seq[Attribute]) extends LeafExecNode {
  override protected def doExecute(): RDD[InternalRow] = sparkContext.emptyRDD
}

private[joins] final class Alarm extends Serializable {
  @transient private val rung = Promise[Broadcast[Any]]()

  @transient lazy val started: Future[Broadcast[Any]] = {
    Alarm.timer.schedule(new TimerTask { override def run(): Unit = ring() }, Alarm.Millis)
    rung.future
  }

  def ring(): Unit = rung.trySuccess(null): Unit
}

private object Alarm {
  private val Millis = 2000L
  private lazy val timer = new Timer("sluice-join-alarm", true)
}
