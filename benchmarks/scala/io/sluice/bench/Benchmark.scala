package io.sluice.bench

import java.io.File

import org.apache.spark.SPARK_VERSION

/** Arguments: the directory for the data, and then the names of the rows to run, or none for all. */
object Benchmark {
  private val WarmUps = 3
  private val Runs = 5

  def main(arguments: Array[String]): Unit = {
    val names = arguments.tail.toSet
    val unknown = names -- Workload.All.map(_.name)
    require(unknown.isEmpty, s"The rows are ${Workload.All.map(_.name).mkString(", ")}.")
    val stopwatch = new Stopwatch
    val tables = new Tables(stopwatch.spark, new File(arguments.head), stopwatch.cores)
    val workloads = Workload.All.filter(workload => names.isEmpty || names(workload.name))
    workloads.foreach(workload => tables.path(workload.table))

    println(
      s"Spark $SPARK_VERSION on ${stopwatch.cores} cores. Median of $Runs runs ± half their range, in ms.")
    println(f"${"row"}%-12s ${"Spark"}%14s ${"Sluice"}%14s ${"speed-up"}%9s")
    val speedUps = workloads
      .map(workload => measure(workload, tables.path(workload.table), stopwatch))
    val mean = math.exp(speedUps.map(math.log).sum / speedUps.size)
    println(f"${"geometric mean"}%-42s $mean%8.2f×")
    stopwatch.spark.stop()
  }

  /** Prints a row, and returns its speed-up. */
  private def measure(workload: Workload, path: String, stopwatch: Stopwatch): Double = {
    val engines = Seq("parquet", "sluice").map(stopwatch.spark.read.format(_).load(path))
    val answers = engines.map(workload.answer)
    require(answers.distinct.size == 1, s"The answers to ${workload.name} differ: $answers")
    val tableRows = engines.head.count()
    // The engines take turns, so that a slow spell of the machine falls on both.
    val rounds = Seq.fill(WarmUps + Runs)(engines.map(data => stopwatch.time(workload.run(data))))
    require(
      !workload.isScan || rounds.flatten.forall(_.rows == tableRows),
      "Some rows did not reach Spark.")
    val times = rounds.drop(WarmUps).transpose.map(_.map(_.millis).sorted)
    val medians = times.map(_(Runs / 2))
    val cells = times
      .map(sorted => f"${sorted(Runs / 2)}%7.0f ± ${(sorted.last - sorted.head) / 2}%4.0f")
    println(f"${workload.name}%-12s ${cells.mkString(" ")} ${medians(0) / medians(1)}%8.2f×")
    medians(0) / medians(1)
  }
}
