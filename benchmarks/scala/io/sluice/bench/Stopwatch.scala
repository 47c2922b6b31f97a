package io.sluice.bench

import java.lang.management.ManagementFactory

import com.sun.management.OperatingSystemMXBean
import org.apache.spark.sluice.TaskInput
import org.apache.spark.sql.SparkSession

/** One run of a query. `rows` and `bytes` are what its scans delivered and read. */
final case class Run[T](answer: T, millis: Double, cpuSeconds: Double, rows: Long, bytes: Long)

/** A local Spark on every core, and the timing of queries in it. */
final class Stopwatch(settings: Map[String, String] = Map.empty) {
  val cores: Int = Runtime.getRuntime.availableProcessors

  val spark: SparkSession = SparkSession
    .builder()
    .master(s"local[$cores]")
    .config("spark.ui.enabled", false)
    .config("spark.sql.shuffle.partitions", cores.toLong)
    .config("spark.sql.files.maxPartitionBytes", "1g")
    .config("spark.sql.files.minPartitionNum", cores.toLong)
    .config("spark.sluice.fallback", "error")
    .config(settings)
    .getOrCreate()

  private val input = new TaskInput(spark.sparkContext)
  private val system = ManagementFactory.getPlatformMXBean(classOf[OperatingSystemMXBean])

  def time[T](query: => T): Run[T] = {
    val (rowsBefore, bytesBefore) = input.totals()
    val (start, cpuBefore) = (System.nanoTime(), system.getProcessCpuTime)
    val answer = query
    val (millis, cpu) =
      ((System.nanoTime() - start) / 1e6, (system.getProcessCpuTime - cpuBefore) / 1e9)
    val (rows, bytes) = input.totals()
    Run(answer, millis, cpu, rows - rowsBefore, bytes - bytesBefore)
  }

  def withSettings[T](settings: Map[String, String])(body: => T): T = {
    val before = spark.conf.getAll
    settings.foreach { case (key, value) => spark.conf.set(key, value) }
    try body
    finally
      settings.keys.foreach(key =>
        before.get(key).fold(spark.conf.unset(key))(spark.conf.set(key, _)))
  }
}
