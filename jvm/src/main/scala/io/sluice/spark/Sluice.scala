package io.sluice.spark

import org.apache.spark.sql.{Dataset, SparkSession}

import io.sluice.spark.formats.delta.DeltaCodec
import io.sluice.spark.report.Reports
import io.sluice.spark.verify.Trial

object Sluice {

  /**
   * Runs a query through Sluice and through Spark's reader, and compares the rows in any order. It
   * needs only the jar, and changes neither the session nor any table.
   */
  def verify(query: Dataset[_]): Verification = verify(query, Nil, 0)

  /**
   * @param ignore columns that are computed, but not compared
   * @param tolerance by which floats may differ, as a share of the larger, such as 1e-9
   */
  def verify(query: Dataset[_], ignore: Seq[String] = Nil, tolerance: Double = 0): Verification = {
    BuildCheck.require()
    new Trial(query, ignore, tolerance).run()
  }

  /** What has been native in the session's queries so far, and why the rest has not. */
  def report(session: SparkSession): Report = {
    BuildCheck.require()
    Reports.of(session)
  }

  /** The same for a whole application, from its event log. */
  def report(session: SparkSession, eventLog: String): Report = {
    BuildCheck.require()
    Reports.ofEventLog(session, eventLog)
  }

  /**
   * Makes the writes inside follow a Delta table's `delta.parquet.compression.codec`. It holds for the
   * whole session meanwhile. `table` is a name, or a path with a slash in it.
   */
  def withDeltaCodec[T](session: SparkSession, table: String)(writes: => T): T = {
    BuildCheck.require()
    val codec = new DeltaCodec(session, table)
    try writes
    finally codec.close()
  }
}
