package io.sluice.spark.joins

import org.apache.spark.sql.catalyst.expressions.AttributeSet
import org.apache.spark.sql.catalyst.plans.LeftExistence
import org.apache.spark.sql.execution.{SortExec, SparkPlan}
import org.apache.spark.sql.execution.exchange.{ENSURE_REQUIREMENTS, Exchange, ShuffleExchangeExec}
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.internal.SQLConf

import io.sluice.spark.takeover.{NativeScanNode, Reductions}

/** A semi, anti or EXISTS join only asks whether its right side has a key, so a large scan there drops duplicates. */
private[joins] object DistinctKeys {
  def apply(plan: SparkPlan, conf: SQLConf, estimates: Estimates): SparkPlan = {
    val candidates = plan.collect {
      case join: BaseJoinExec if needsOnlyKeys(join) => exchangeOf(join.right)
    }.flatten
      .filter(NativeScanNode.under(_).exists(estimates.isLarge))
    val chosen = candidates.map(Id).toSet
    lazy val others = plan.collect {
      case exchange: Exchange if !chosen(Id(exchange)) => exchange.child
    }
    lazy val shared =
      (others ++ Sharing.subqueriesOf(plan).map(_.initialPlan)).map(Sharing.outline).toSet
    plan.transformDown {
      case exchange: Exchange if chosen(Id(exchange)) && !shared(Sharing.outline(exchange.child)) =>
        new Reductions(conf)
          .deduplicated(exchange.child)
          .fold[SparkPlan](exchange)(keys => exchange.withNewChildren(Seq(keys)))
    }
  }

  /** With other columns, duplicates are rare. */
  private def needsOnlyKeys(join: BaseJoinExec) =
    join.joinType match {
      case LeftExistence(_) =>
        join.rightKeys.nonEmpty && join.right.outputSet.subsetOf(AttributeSet(join.rightKeys))
      case _ => false
    }

  private def exchangeOf(side: SparkPlan): Option[Exchange] = side match {
    case sort: SortExec => exchangeOf(sort.child)
    case _ => Some(side).collect { case exchange: Exchange if isForJoin(exchange) => exchange }
  }

  private def isForJoin(exchange: Exchange) = exchange match {
    case shuffle: ShuffleExchangeExec => shuffle.shuffleOrigin == ENSURE_REQUIREMENTS
    case _ => true
  }
}
