package io.sluice.spark.joins

import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.SparkPlan

/** AQE plans a query once in each round. This is what a round knows of those before it. */
private[joins] final case class Round(isFirst: Boolean, patience: Patience, listings: Listings)

private[joins] object Round {
  private val Latest = TreeNodeTag[Round]("sluice.round")

  /** None if the plan has nothing that could keep it. */
  def begin(plan: SparkPlan): Option[Round] = {
    val nodes = lastingNodes(plan)
    val round =
      keptBy(nodes).fold(Round(isFirst = true, new Patience, new Listings))(_.copy(isFirst = false))
    nodes.foreach(_.setTagValue(Latest, round))
    nodes.headOption.map(_ => round)
  }

  def latest(plan: SparkPlan): Option[Round] = keptBy(lastingNodes(plan))

  private def keptBy(nodes: Seq[LogicalPlan]) = nodes.flatMap(_.getTagValue(Latest)).headOption

  /** Only the logical plan lasts from one round to the next, and in it only the leaves are sure to. */
  private def lastingNodes(plan: SparkPlan): Seq[LogicalPlan] =
    plan.find(_.logicalLink.nonEmpty).flatMap(_.logicalLink).toSeq.flatMap(_.collectLeaves())
}
