package io.sluice.bench

import org.apache.spark.sluice.TaskInput
import org.apache.spark.sql.SparkSession

/** One run of a query. `rows` and `bytes` are what its scans delivered and read. */
final case class Run[T](answer: T, millis: Double, rows: Long, bytes: Long)

/** A local Spark on every core, and the timing of queries in it. */
final class Stopwatch {
  val cores: Int = Runtime.getRuntime.availableProcessors

  val spark: SparkSession = SparkSession
    .builder()
    .master(s"local[$cores]")
    .config("spark.ui.enabled", false)
    .config("spark.sql.shuffle.partitions", cores.toLong)
    .config("spark.sql.files.maxPartitionBytes", "1g")
    .config("spark.sql.files.minPartitionNum", cores.toLong)
    .config("spark.sluice.fallback", "error")
    .getOrCreate()

  private val input = new TaskInput(spark.sparkContext)

  def time[T](query: => T): Run[T] = {
    val (rowsBefore, bytesBefore) = input.totals()
    val start = System.nanoTime()
    val answer = query
    val millis = (System.nanoTime() - start) / 1e6
    val (rows, bytes) = input.totals()
    Run(answer, millis, rows - rowsBefore, bytes - bytesBefore)
  }
}
