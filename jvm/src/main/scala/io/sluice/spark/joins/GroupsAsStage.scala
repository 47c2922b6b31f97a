package io.sluice.spark.joins

import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SortExec, SparkPlan}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec

import io.sluice.spark.joins.KeyFlows.Aggregation

/**
 * The groups that pass a HAVING go to a join in the same stage, so no stage has their keys. A shuffle
 * that moves no row to another partition makes one.
 *
 * It depends on nothing above the join, so equal plans stay equal. AQE takes no new plan that has more
 * shuffles than its last, so the first must have it.
 */
private[joins] object GroupsAsStage {
  def apply(plan: SparkPlan, flows: Seq[KeyFlow], estimates: Estimates): SparkPlan = {
    val sides = flows
      .filter(flow => flow.crossesExchange && estimates.isLarge(flow.scan))
      .map(flow => Id(flow.key.node))
      .toSet
    plan.transformDown {
      case sort: SortExec
          if sides(Id(sort)) && filtersGroups(sort.child) && sort.outputPartitioning
            .isInstanceOf[HashPartitioning] =>
        sort.copy(child = ShuffleExchangeExec(sort.outputPartitioning, sort.child))
    }
  }

  private def filtersGroups(node: SparkPlan): Boolean = node match {
    case ProjectExec(_, child) => filtersGroups(child)
    case FilterExec(_, Aggregation(_, _)) => Estimates.hasSelectiveFilter(node)
    case _ => false
  }
}
