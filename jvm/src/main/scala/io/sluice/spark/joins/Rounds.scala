package io.sluice.spark.joins

import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.execution.SparkPlan

/** AQE plans a query once in each round. */
private[joins] object Rounds {

  /** Only the logical plan lasts from one round to the next, and in it only the leaves are sure to. */
  def lastingNodes(plan: SparkPlan): Seq[LogicalPlan] =
    plan.find(_.logicalLink.nonEmpty).flatMap(_.logicalLink).toSeq.flatMap(_.collectLeaves())
}
