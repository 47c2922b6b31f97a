package io.sluice.spark.joins

import org.apache.spark.sql.execution.{SampleExec, SparkPlan}
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.internal.SQLConf

import io.sluice.spark.plan.JoinFilter
import io.sluice.spark.takeover.NativeScanNode

/**
 * Runs each time that AQE plans. A scan that has not started waits if a selective stage is still to
 * give it keys, and otherwise takes the keys of the stages that have finished, or else [[ProbeKeys]].
 */
private[joins] object AcrossStages {

  def apply(planned: SparkPlan, conf: SQLConf): SparkPlan = {
    // For partition pruning, Spark plans a subquery's plan a second time.
    val fresh = planned.transformUp { case waiting: WaitExec => waiting.left }
    Sharing.markSubqueries(fresh)
    if (!fresh.exists(_.isInstanceOf[BaseJoinExec]) || dependsOnPartitions(fresh)) fresh
    else {
      val (keyFlows, estimates) = (new KeyFlows(conf.ansiEnabled), new Estimates(conf))
      val distinct = DistinctKeys(fresh, conf, estimates)
      val flows = keyFlows.in(distinct)
      val plan = GroupsAsStage(distinct, flows, estimates)
      Round.begin(plan).filterNot(_ => Sharing.isSubquery(plan)).fold(plan) { round =>
        StartedBroadcasts.announce(plan)
        filtered(plan, round, if (plan eq distinct) flows else keyFlows.in(plan), estimates)
      }
    }
  }

  /** With smaller shuffles AQE makes other partitions, in which a seeded `rand()` or sample gives other values. */
  private def dependsOnPartitions(plan: SparkPlan) =
    plan.exists(node => node.isInstanceOf[SampleExec] || !node.expressions.forall(_.deterministic))

  private def filtered(plan: SparkPlan, round: Round, all: Seq[KeyFlow], estimates: Estimates) = {
    lazy val shared = Sharing.sharedScans(plan)
    val flows =
      if (all.exists(flow => estimates.isLarge(flow.scan)))
        all.groupBy(flow => Id(flow.scan.node)) -- shared
      else Map.empty[Id, Seq[KeyFlow]]
    val probeKeys = new ProbeKeys(plan, round, all, estimates, id => shared(id))
    // A round that is passed on purpose must not count as one without progress.
    val isPassed = probeKeys.awaited.nonEmpty
    val mayWait = flows.nonEmpty && (isPassed || round.patience.mayWait(plan))
    val awaited =
      probeKeys.awaited ++ (if (mayWait) new Schedule(flows, estimates).awaited else Nil)
    def byColumn(scan: Id) =
      flows.getOrElse(scan, Nil).groupBy(_.column).toVector.sortBy(_._1).map(_._2)
    val started = new StartedBroadcasts(estimates)
    // It tags exchanges, so it must see them before the pass below copies them.
    val ifRefused = awaited.map { case (scan, keys) =>
      scan -> byColumn(scan).flatMap(started.filter(_, keys))
    }
    lazy val exchange = AlarmExchange.create()
    if (isPassed) exchange.alarm.ring()
    plan.transformUp {
      case scan if awaited.contains(Id(scan)) =>
        val keys = awaited(Id(scan)).map(_.attribute.name).distinct
        // Only later can a subquery's first plan be told from a query's.
        WaitExec(
          keys,
          () => if (Sharing.isSubquery(plan)) Nil else ifRefused(Id(scan)),
          scan,
          exchange)
      case node @ NativeScanNode(scan) =>
        val ofStages = byColumn(Id(node)).flatMap(best(_, estimates))
        val filters = if (ofStages.nonEmpty) ofStages else probeKeys.filterOf(Id(node)).toSeq
        JoinFilters.added(scan, filters)
    }
  }

  /** For one column, the filter by the stage with the fewest rows, unless [[WithinStage]] will add it. */
  private def best(flows: Seq[KeyFlow], estimates: Estimates): Option[JoinFilter] = {
    val candidates = for {
      flow <- flows
      key <- flow.sources
      stage <- FinishedStage.unapply(key.node)
      isOwn = flow.isWithinStage && (key.node eq flow.key.node)
      if isOwn || stage.rows <= estimates.mostKeys(flow.scan, key.node, stage.isShuffle)
      if !stage.isShuffle || estimates.isLarge(flow.scan)
    } yield (key, stage, isOwn)
    candidates.sortBy { case (_, stage, isOwn) =>
      (stage.rows, !isOwn, stage.isShuffle)
    }.headOption.collect { case (key, stage, false) =>
      new JoinFilter(
        flows.head.column,
        Some(stage.origin(key)),
        key.attribute.name,
        _ => stage.supply(key))
    }
  }
}
