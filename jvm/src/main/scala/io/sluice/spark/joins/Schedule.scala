package io.sluice.spark.joins

import scala.collection.mutable

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.QueryStageExec

import io.sluice.spark.takeover.NativeScanNode

/**
 * Decides which scans wait for which stages. It takes the scan that promises to give the fewest rows,
 * lets it wait for the selective stages that do not depend on it, and from then on takes it for selective.
 *
 * @param flows by their scan's node
 */
private[joins] final class Schedule(flows: Map[Id, Seq[KeyFlow]], estimates: Estimates) {

  /** Each filter is taken to keep one row in so many. */
  private val Selectivity = 4.0

  private val scans = flows.map { case (id, own) => id -> own.head.scan }
  private val sources = flows.map { case (id, own) =>
    id -> (for (flow <- own; source <- flow.sources if FinishedStage.canGiveKeys(source.node))
      yield (flow, source))
  }
  private val scansUnder = mutable.Map.empty[Id, Seq[NativeScanNode]]
  private val decided = mutable.Map.empty[Id, Seq[SparkPlan]]

  /** By scan, the keys that it waits for. */
  val awaited: Map[Id, Seq[Column]] = Iterator
    .continually(decideNext(isPatient = true).orElse(decideNext(isPatient = false)))
    .takeWhile(_.nonEmpty)
    .flatten
    .filter(_._2.nonEmpty)
    .toMap

  /** A patient choice makes no scan wait for a large one that may yet do better by waiting itself. */
  private def decideNext(isPatient: Boolean): Option[(Id, Seq[Column])] = {
    val candidates = for {
      (id, scan) <- scans.toSeq.sortBy(_._2.node.id) if !decided.contains(id)
      promising = withoutRedundant(sources(id).filter { case (_, source) =>
        isPromising(source, scan, isPatient)
      })
      own = if (estimates.isSelective(scan.node)) 1 else 0
      filters = own + promising.map(_._1.column).distinct.size
      if filters > 0
    } yield (id, promising, estimates.bytes(scan) / math.pow(Selectivity, filters.toDouble))
    candidates.sortBy(_._3).headOption.map { case (id, promising, _) =>
      // AQE itself waits for the stages that the scan's stage reads.
      val waits = promising.collect {
        case (flow, source) if flow.crossesExchange && !isFinished(source.node) => source
      }
      decided(id) = waits.map(_.node)
      id -> waits
    }
  }

  private def isPromising(source: Column, scan: NativeScanNode, isPatient: Boolean) = {
    val inputs = under(source.node)
    val (settled, open) = inputs.partition(input => decided.contains(Id(input.node)))
    (settled.nonEmpty || estimates.isSelective(source.node)) &&
    !(isPatient && open.exists(input =>
      flows.contains(Id(input.node)) && estimates.isLarge(input))) &&
    (estimates.isLarge(scan) || !inputs.exists(estimates.bytes(_) > estimates.bytes(scan))) &&
    !needs(source.node, scan, mutable.Set.empty)
  }

  /** A large source would hold the scan up for nothing if it has every key that a small one leaves. */
  private def withoutRedundant(promising: Seq[(KeyFlow, Column)]) =
    promising.filterNot { case (flow, source) =>
      promising.exists { case (otherFlow, other) =>
        otherFlow.column == flow.column && estimates.hasEveryKey(source.node, other.node)
      }
    }

  /** Whether an exchange cannot finish before the scan has run. */
  private def needs(exchange: SparkPlan, scan: NativeScanNode, seen: mutable.Set[Id]): Boolean =
    seen.add(Id(exchange)) && under(exchange).map(input => Id(input.node)).exists { id =>
      id == Id(scan.node) || decided.getOrElse(id, Nil).exists(needs(_, scan, seen))
    }

  private def under(node: SparkPlan) =
    scansUnder.getOrElseUpdate(Id(node), NativeScanNode.under(node))

  private def isFinished(node: SparkPlan) = node match {
    case stage: QueryStageExec => stage.isMaterialized
    case _ => false
  }
}
