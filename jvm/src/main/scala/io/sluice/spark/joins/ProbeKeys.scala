package io.sluice.spark.joins

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}
import org.apache.spark.sql.execution.exchange.BroadcastExchangeExec

import io.sluice.spark.plan.{JoinFilter, KeySet}
import io.sluice.spark.takeover.{FileTakeover, NativeScanNode, Pipeline}

/**
 * Spark broadcasts a table by its bytes, and the driver then hashes each row on one thread. If the
 * probe side has fewer rows, a job reads its keys ahead, and only their partners are broadcast.
 *
 * Only a foreign key is read. It must miss some rows of a larger table, where a primary key misses none.
 *
 * @param isShared whether a scan must stay equal to another
 */
private[joins] final class ProbeKeys(
    plan: SparkPlan,
    round: Round,
    flows: Seq[KeyFlow],
    estimates: Estimates,
    isShared: Id => Boolean) {
  import ProbeKeys._

  /** The exchanges that broadcast many rows of a scan, unfiltered. */
  private val wholeBroadcasts = plan.collect {
    case exchange @ BroadcastExchangeExec(_, Pipeline(rows))
        if estimates.hashesToLarge(rows.scan) && !estimates.isSelective(exchange) =>
      Id(rows.scan.node) -> Id(exchange)
  }.toMap

  /** By the scan that is broadcast, the one with the fewest rows. */
  private val probes = flows
    .flatMap(probesOf)
    .groupBy(probe => Id(probe.flow.scan.node))
    .map { case (id, own) => id -> own.minBy(_.rows) }

  /** Both scans let the first round pass, because only the second tells a query from a subquery. */
  val awaited: Map[Id, Seq[Column]] =
    if (!round.isFirst) Map.empty
    else probes.flatMap { case (id, probe) => Seq(id, Id(probe.scan)).map(_ -> Seq(probe.column)) }

  def filterOf(scan: Id): Option[JoinFilter] = probes.get(scan).map { probe =>
    val pinned = round.listings.pin(probe.scan)
    // A failure is kept too, so that a cancelled job stays so.
    lazy val keys = Try(ScanKeys.of(FileTakeover.reading(pinned, probe.key), probe.key, probe.rows))
    val origin = s"scan ${probe.scan.id}.${probe.column.position}"
    new JoinFilter(probe.flow.column, Some(origin), probe.key.name, _ => keys.get)
  }

  private def probesOf(flow: KeyFlow): Seq[Probe] = for {
    exchange <- wholeBroadcasts.get(Id(flow.scan.node)).toSeq
    if flow.join.children.map(Id).contains(exchange)
    if Estimates.seemsPrimaryKey(flow.scan, flow.column)
    Column(node, key) <- KeyFlows.holders(flow.key)
    files <- Some(node).collect { case files: FileSourceScanExec => files }
    scan <- NativeScanNode.unapply(files) if canReadAhead(scan, key)
    if !Estimates.seemsPrimaryKey(scan, key.name)
    rows = estimates.rows(scan) if rows < estimates.rows(flow.scan).min(KeySet.MostRows)
    if !isShared(Id(files)) && !isShared(Id(flow.scan.node))
  } yield Probe(flow, files, key, rows)
}

private object ProbeKeys {

  /** A scan on the probe side that has all keys that the join will look up. */
  private final case class Probe(
      flow: KeyFlow,
      scan: FileSourceScanExec,
      key: Attribute,
      rows: Long) {
    def column: Column = Column(scan, key)
  }

  /** It needs no other stage, and skips nothing that the scan itself may find. */
  private def canReadAhead(scan: NativeScanNode, key: Attribute) =
    scan.stored.exists(_.exprId == key.exprId) && scan.node.subqueries.isEmpty &&
      !scan.skipsCorruptFiles && !scan.skipsMissingFiles
}
