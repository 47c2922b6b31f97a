package io.sluice.spark.joins

import org.apache.spark.sql.catalyst.expressions.{Literal, PlanExpression}
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec
import org.apache.spark.sql.execution.exchange.{Exchange, ShuffleExchangeLike}

import io.sluice.spark.takeover.NativeScanNode

/**
 * A filter from a later stage makes an exchange differ from its equals. Spark could then not reuse
 * it, nor prune partitions by it, so such exchanges get no filter.
 */
private[joins] object Sharing {

  /** Not kept in [[Round]]: that is on the logical plan's leaves, which a subquery can share with the query. */
  private val IsSubquery = TreeNodeTag[Unit]("sluice.subquery")

  /** AQE plans a subquery by itself, and does not show it what it shares with the query. */
  def isSubquery(plan: SparkPlan): Boolean =
    plan.exists(_.logicalLink.exists(_.getTagValue(IsSubquery).nonEmpty))

  /** They have been planned once before they could be told, so it also ends the waits in those plans. */
  def markSubqueries(plan: SparkPlan): Unit = subqueriesOf(plan).foreach { subquery =>
    subquery.inputPlan.logicalLink.foreach(_.setTagValue(IsSubquery, ()))
    subquery.initialPlan.foreach {
      case exchange: AlarmExchange => exchange.alarm.ring()
      case _ =>
    }
  }

  /** The scans that a subquery has too, whose exchange has an equal, or that a shuffle prunes. */
  def sharedScans(plan: SparkPlan): Set[Id] = {
    val ofSubqueries = scansOfSubqueries(plan).map(outline).toSet
    val shared = withExchanges(plan, plan).groupBy(scan => outline(scan._1)).toSeq.flatMap {
      case (scan, equal) if ofSubqueries(scan) => equal
      case (_, Seq(_)) => Nil
      case (_, equal) => equal.groupBy(scan => outline(scan._2)).values.filter(_.size > 1).flatten
    }
    // While such a scan waited, AQE could plan the join's side anew, which would then no longer equal the subquery.
    val pruned = plan
      .collectLeaves()
      .filter(subqueriesOf(_).exists(_.initialPlan.exists(_.isInstanceOf[ShuffleExchangeLike])))
    (shared.map(_._1) ++ pruned).map(Id).toSet
  }

  /** Equal for plans that may prove equal. Their subqueries can differ until AQE has planned them. */
  def outline(plan: SparkPlan): SparkPlan = plan.transformAllExpressions {
    case subquery: PlanExpression[_] =>
      Literal(null, subquery.dataType)
  }.canonicalized

  private def scansOfSubqueries(plan: SparkPlan): Seq[SparkPlan] =
    subqueriesOf(plan).map(_.initialPlan).flatMap { subquery =>
      NativeScanNode.under(subquery).map(_.node) ++ scansOfSubqueries(subquery)
    }

  /** Each scan, and the top of its stage. */
  private def withExchanges(node: SparkPlan, top: SparkPlan): Seq[(SparkPlan, SparkPlan)] =
    node match {
      case NativeScanNode(_) => Seq(node -> top)
      case _ =>
        node.children.flatMap(withExchanges(_, if (node.isInstanceOf[Exchange]) node else top))
    }

  def subqueriesOf(plan: SparkPlan): Seq[AdaptiveSparkPlanExec] =
    plan.flatMap(_.subqueries).flatMap(_.collectLeaves()).collect {
      case adaptive: AdaptiveSparkPlanExec => adaptive
    }
}
