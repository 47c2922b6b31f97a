package io.sluice.spark.joins

import scala.collection.mutable

import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.exchange.BroadcastExchangeExec
import org.apache.spark.sql.internal.SQLConf

import io.sluice.spark.plan.{JoinFilter, KeySupply}

/**
 * Filters the scans on a broadcast join's probe side. No exchange gives other rows for it, so equal
 * exchanges stay equal. It needs no AQE.
 */
private[joins] object WithinStage {

  /** A larger table that is broadcast whole has most keys, and listing them would take too long. */
  private val MostUnselectedRows = 50000

  def apply(plan: SparkPlan, conf: SQLConf): SparkPlan = {
    val estimates = new Estimates(conf)
    val sent = mutable.Map.empty[Id, SentRelation]
    def supplyOf(key: Column) = key.node match {
      case exchange: BroadcastExchangeExec =>
        val relation = sent.getOrElseUpdate(Id(exchange), new SentRelation)
        Some(() => relation.supply(key))
      case FinishedStage(stage)
          if stage.rows <= MostUnselectedRows || estimates.isSelective(key.node) =>
        Some(() => stage.supply(key))
      case _ => None
    }
    val filters = for {
      flow <- new KeyFlows(conf.ansiEnabled).in(plan).toVector if flow.isWithinStage
      supply <- supplyOf(flow.key)
    } yield flow.scan -> new JoinFilter(flow.column, None, flow.key.attribute.name, _ => supply())
    val byScan = filters.groupBy(filter => Id(filter._1.node))
    // From the top down, so that each node is met before it is copied.
    def rewritten(node: SparkPlan): SparkPlan = byScan.get(Id(node)) match {
      case Some(own) => JoinFilters.added(own.head._1, own.map(_._2))
      case None =>
        val copy = node.mapChildren(rewritten)
        sent.get(Id(node)).fold(copy)(BuildKeysExec(_, copy))
    }
    if (filters.isEmpty) plan else rewritten(plan)
  }
}

/** A join sets it before it runs its probe side. */
private[joins] final class SentRelation extends Serializable {
  @transient @volatile var broadcast: Broadcast[AnyRef] = _

  def supply(key: Column): Option[KeySupply] =
    Option(broadcast).map(new BroadcastKeys(_, key.position, key.attribute.dataType))
}

/** Without AQE, later rules copy an exchange or replace it by an equal one, so a filter cannot hold on to it. */
private[joins] final case class BuildKeysExec(sent: SentRelation, child: SparkPlan)
    extends UnaryExecNode {
  override def nodeName: String = "SluiceBuildKeys"
  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def doExecuteBroadcast[T](): Broadcast[T] = {
    sent.broadcast = child.executeBroadcast[AnyRef]()
    sent.broadcast.asInstanceOf[Broadcast[T]]
  }

  override protected def doExecute(): RDD[InternalRow] = child.execute()
  override protected def doCanonicalize(): SparkPlan = child.canonicalized
  override protected def stringArgs: Iterator[Any] = Iterator.empty
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}
