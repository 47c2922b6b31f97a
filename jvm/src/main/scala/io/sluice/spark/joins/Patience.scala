package io.sluice.spark.joins

import java.util.concurrent.TimeUnit

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.QueryStageExec

/** Bounds every wait of one query for keys. */
private[joins] final class Patience {

  /** The query's stages, each with whether it had finished, and when they were first seen so. */
  private var progress = Option.empty[(Set[(Int, Boolean)], Long)]

  /**
   * False if no stage has started or finished since it was last asked, and either that is long ago or
   * none is running. An exchange that a subquery has already run never shows as a stage.
   */
  def mayWait(plan: SparkPlan): Boolean = {
    val now = System.nanoTime()
    val stages = plan.collect { case stage: QueryStageExec =>
      (stage.id, stage.isMaterialized)
    }.toSet
    val since = progress.collect { case (`stages`, time) => time }
    progress = Some((stages, since.getOrElse(now)))
    since.forall(now - _ < Patience.MostNanos && stages.exists(!_._2))
  }
}

private object Patience {
  private val MostNanos = TimeUnit.SECONDS.toNanos(60)
}
