package io.sluice.bench

import java.io.File

import org.apache.spark.SPARK_VERSION
import org.apache.spark.sql.DataFrame

/** Arguments: the directory for the data, and then the names of the rows to run, or none for all. */
object Benchmark {
  private val WarmUps = 3
  private val Runs = 5

  /** A data source, and the value of `spark.sluice.disable` to run it with. */
  private final case class Engine(format: String, disabled: String = "")
  private val (spark, sluice) = (Engine("parquet"), Engine("sluice"))

  def main(arguments: Array[String]): Unit = {
    val (names, all) = (arguments.tail.toSet, Workload.All :+ Workload.KeepsMost)
    require(
      names.subsetOf(all.map(_.name).toSet),
      s"The rows are ${all.map(_.name).mkString(", ")}.")
    val stopwatch = new Stopwatch
    val tables = new Tables(stopwatch.spark, new File(arguments.head), stopwatch.cores)
    val workloads = all.filter(workload => names.isEmpty || names(workload.name))
    val paths = workloads.map(workload => workload -> tables.path(workload.table)).toMap

    println(
      s"Spark $SPARK_VERSION on ${stopwatch.cores} cores. Median of $Runs runs ± half their range, in ms.")
    def table(title: String, baseline: (String, Engine), rows: Seq[Workload]): Unit =
      if (rows.nonEmpty) {
        println(f"\n$title%-12s ${baseline._1}%14s ${"Sluice"}%14s ${"speed-up"}%9s")
        val speedUps = rows.map(workload =>
          measure(workload, paths(workload), Seq(baseline._2, sluice), stopwatch))
        val mean = math.exp(speedUps.map(math.log).sum / speedUps.size)
        if (rows.size > 1) println(f"${"geometric mean"}%-42s $mean%8.2f×")
      }
    val (control, measured) = workloads.partition(_ == Workload.KeepsMost)
    table("scan", "Spark" -> spark, measured.filter(_.isScan))
    table("query", "Spark" -> spark, measured.filterNot(_.isScan))
    table("control", "filtering off" -> sluice.copy(disabled = "filters"), control)
    stopwatch.spark.stop()
  }

  /** Prints a row, and returns the second engine's speed-up over the first. */
  private def measure(
      workload: Workload,
      path: String,
      engines: Seq[Engine],
      stopwatch: Stopwatch): Double = {
    val frames = engines.map(engine => stopwatch.spark.read.format(engine.format).load(path))
    // The engines take turns, so that a slow spell of the machine falls on both.
    def inTurn[T](work: DataFrame => T) = engines.zip(frames).map { case (engine, frame) =>
      stopwatch.spark.conf.set("spark.sluice.disable", engine.disabled)
      stopwatch.time(work(frame))
    }
    val answers = inTurn(workload.answer).map(_.answer)
    require(answers.distinct.size == 1, s"The answers to ${workload.name} differ: $answers")
    val rounds = Seq.fill(WarmUps + Runs)(inTurn(workload.run))
    if (workload.isScan) {
      val tableRows = frames.head.count()
      require(rounds.flatten.forall(_.rows == tableRows), "Some rows did not reach Spark.")
    }
    val times = rounds.drop(WarmUps).transpose.map(_.map(_.millis).sorted)
    val medians = times.map(_(Runs / 2))
    val cells =
      times.map(sorted => f"${sorted(Runs / 2)}%7.0f ± ${(sorted.last - sorted.head) / 2}%4.0f")
    println(f"${workload.name}%-12s ${cells.mkString(" ")} ${medians(0) / medians(1)}%8.2f×")
    medians(0) / medians(1)
  }
}
