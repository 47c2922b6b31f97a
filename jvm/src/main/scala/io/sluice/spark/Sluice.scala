package io.sluice.spark

import org.apache.spark.sql.{Dataset, SparkSession}

import io.sluice.spark.formats.delta.DeltaCodec
import io.sluice.spark.verify.Trial

object Sluice {

  /**
   * Runs a query through Sluice and through Spark's reader, and compares the rows in any order. It
   * needs only the jar, and changes neither the session nor any table.
   */
  def verify(query: Dataset[_]): Verification = {
    BuildCheck.require()
    require(!query.isStreaming, "Only a batch query can be verified.")
    new Trial(query).run()
  }

  /**
   * Makes the writes inside follow a Delta table's `delta.parquet.compression.codec`. It holds for the
   * whole session meanwhile. `table` is a name, or a path with a slash in it.
   */
  def withDeltaCodec[T](session: SparkSession, table: String)(writes: => T): T = {
    val codec = new DeltaCodec(session, table)
    try writes
    finally codec.close()
  }
}
