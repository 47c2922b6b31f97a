package io.sluice.spark.joins

import java.util.concurrent.TimeUnit

import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.QueryStageExec

/** Bounds every wait for keys. */
private[joins] object Patience {
  private val MostNanos = TimeUnit.SECONDS.toNanos(60)

  /** A query's stages, each with whether it had finished, and when they were first seen so. */
  private val Progress = TreeNodeTag[(Set[(Int, Boolean)], Long)]("sluice.progress")

  /**
   * False if no stage has started or finished since AQE last planned, and either that is long ago or
   * none is running. An exchange that a subquery has already run never shows as a stage.
   */
  def mayWait(plan: SparkPlan): Boolean = {
    val now = System.nanoTime()
    val stages = plan.collect { case stage: QueryStageExec =>
      (stage.id, stage.isMaterialized)
    }.toSet
    val leaves = Rounds.lastingNodes(plan)
    val since =
      leaves.flatMap(_.getTagValue(Progress)).collectFirst { case (`stages`, time) => time }
    leaves.foreach(_.setTagValue(Progress, (stages, since.getOrElse(now))))
    leaves.nonEmpty && since.forall(now - _ < MostNanos && stages.exists(!_._2))
  }
}
