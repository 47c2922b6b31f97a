package io.sluice.spark.verify

import scala.collection.mutable

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.{Dataset, Row}
import org.apache.spark.sql.catalyst.{CatalystTypeConverters, InternalRow}
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.catalyst.optimizer.ComputeCurrentTime
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.storage.StorageLevel

import io.sluice.spark.{ReaderRun, Verification}
import io.sluice.spark.report.Reports
import io.sluice.spark.takeover.FileTakeover
import io.sluice.spark.verify.Comparison.Counted

/** Runs a query with each reader. Rows are shuffled and compared only if their digests differ. */
private[spark] final class Trial(query: Dataset[_], ignore: Seq[String], tolerance: Double) {
  import Trial._

  require(!query.isStreaming, "Only a batch query can be verified.")
  require(tolerance >= 0 && tolerance < 1, s"The tolerance must be from 0 to 1, not $tolerance.")

  private val session = query.sparkSession
  private val context = session.sparkContext
  private val columns = query.schema.fieldNames.toSeq
  private val isNamed = session.sessionState.conf.resolver

  for (name <- ignore.find(name => !columns.exists(isNamed(_, name))))
    throw new IllegalArgumentException(
      s"There is no column '$name' to ignore. The query has ${columns.mkString(", ")}.")

  private val comparison = new Comparison(
    query.schema,
    columns.indices.filterNot(position => ignore.exists(isNamed(columns(position), _))),
    tolerance)

  // A command has run by now, and must not run again.
  private val plan = ComputeCurrentTime(query.queryExecution.commandExecuted)

  /** Such a query may vary from run to run, so the very rows that were timed must be compared. */
  private val mayVary = tolerance > 0 || Ties.of(plan).nonEmpty
  private val persisted = mutable.Buffer.empty[RDD[UnsafeRow]]

  def run(): Verification = {
    val readers = new Readers(session, plan)
    try {
      // Sluice goes first, so that warm caches can only favour Spark.
      val (ours, sparks) = (timed(readers.bySluice), timed(readers.bySpark))
      val (doubt, left) = (provesNothingBecause(readers), readers.leftToSpark)
      val finding =
        if (ours.digest == sparks.digest) Finding(isSame = true)
        else compared(ours, sparks, readers.bySpark)
      val ignored = if (ignore.isEmpty) None else Some(s"any value of ${ignore.mkString(" and ")}")
      Verification(
        finding.isSame,
        summary(ours, finding.unmatched),
        summary(sparks, finding.unmatched.map(_.mapValues(-_))),
        readers.scans,
        left)(doubt, finding.columns, ignored.toSeq ++ finding.allowance)
    } finally {
      readers.close()
      persisted.foreach(_.unpersist())
    }
  }

  private def provesNothingBecause(readers: Readers) =
    if (readers.scans == 0)
      Some("the query reads no table. A command is not run again, so verify the SELECT inside it")
    else if (!readers.hasReadNatively) Some("Sluice read nothing natively")
    else if (comparison.schema.isEmpty && ignore.nonEmpty) Some("every column is ignored")
    else None

  private def compared(ours: Run, sparks: Run, bySpark: Reading): Finding = {
    val ourRows = comparison.counted(ours.rows)
    val surplus = comparison.surplus(ourRows, comparison.counted(sparks.rows))
    val unmatched = comparison.beyondTolerance(surplus)
    val differing = Finding(isSame = false, Some(unmatched))
    // With no surplus, the query has varied between its runs.
    if (ours.count != sparks.count || surplus.isEmpty()) differing
    else if (unmatched.isEmpty())
      Finding(
        isSame = true,
        allowance = Some(s"floats that differ by up to $tolerance of their size"))
    else if (Ties.of(bySpark.plan).exists(differOnlyInTies(ourRows, _, bySpark)))
      Finding(isSame = true, allowance = Some("other rows among those that tie at the LIMIT"))
    else differing.copy(columns = comparison.differingColumns(unmatched))
  }

  /** All but `ours` comes from Spark's reader. */
  private def differOnlyInTies(ours: Counted, ties: Ties, bySpark: Reading): Boolean = {
    def minus(rows: Counted, plan: LogicalPlan) = {
      val others = comparison.counted(executed(bySpark.copy(plan = plan))(comparison.packed))
      comparison.beyondTolerance(comparison.surplus(rows, others))
    }
    executed(bySpark.copy(plan = ties.keysOfAnswer))(lastOf).exists { last =>
      val rest = minus(ours, ties.before(last))
      rest.filter(_._2 < 0).isEmpty() && minus(rest, ties.tiedWith(last)).filter(_._2 > 0).isEmpty()
    }
  }

  private def timed(reading: Reading): Run = {
    val ((rows, digest, nanos), bytes) = InputBytes.during(context) {
      val start = System.nanoTime()
      executed(reading) { answer =>
        val packed = comparison.packed(answer)
        val rows = if (mayVary) persist(packed) else packed
        (rows, comparison.digest(rows), System.nanoTime() - start)
      }
    }
    Run(rows, digest, nanos / 1000000, bytes)
  }

  private def persist(rows: RDD[UnsafeRow]) = {
    persisted += rows.map(_.copy()).persist(StorageLevel.DISK_ONLY)
    persisted.last
  }

  private def executed[T](reading: Reading)(use: RDD[InternalRow] => T): T = {
    val description = context.getLocalProperty(JobDescription)
    context.setJobDescription(s"${Reports.TrialPrefix}, with ${reading.reader}")
    try
      FileTakeover.withDeltaOption(context, reading.ofInnerScans) {
        val execution = session.sessionState.executePlan(reading.plan)
        SQLExecution.withNewExecutionId(execution)(use(execution.toRdd))
      }
    finally context.setJobDescription(description)
  }

  /** The rows that are its own have positive counts. */
  private def summary(run: Run, unmatched: Option[Counted]) = {
    val own = unmatched.map(_.filter(_._2 > 0))
    val toRow = CatalystTypeConverters.createToScalaConverter(comparison.schema)
    val examples = own.toSeq.flatMap(_.keys.take(Examples)).map(toRow(_).asInstanceOf[Row])
    ReaderRun(run.count, run.millis, run.bytes, own.fold(0L)(_.values.fold(0)(_ + _)), examples)
  }
}

private object Trial {
  private val Examples = 20
  private val JobDescription = "spark.job.description"

  private final case class Run(
      rows: RDD[UnsafeRow],
      digest: (Long, Long),
      millis: Long,
      bytes: Long) {
    def count: Long = digest._1
  }

  private final case class Finding(
      isSame: Boolean,
      unmatched: Option[Counted] = None,
      columns: Seq[String] = Nil,
      allowance: Option[String] = None)

  private def lastOf(rows: RDD[InternalRow]): Option[InternalRow] =
    rows
      .mapPartitions(_.map(_.copy()).reduceOption((_, later) => later).iterator)
      .collect()
      .lastOption
}
