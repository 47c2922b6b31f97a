package io.sluice.bench

import java.io.File
import java.nio.file.Files

import org.apache.spark.SPARK_VERSION

import io.sluice.bench.Engine._
import io.sluice.harness.TableFormats

/**
 * Arguments: the directory for the data, the rows or sections to run, the engines, and the number
 * of runs. Lists have commas. An empty list means all, and an empty number each section's own.
 */
object Benchmark {
  def main(arguments: Array[String]): Unit = {
    def names(index: Int) = arguments(index).split(',').filter(_.nonEmpty).toSet
    val known = Workload.Sections.flatMap { case (section, rows) => section +: rows.map(_.name) }
    require(
      names(1).forall(known.contains),
      s"The sections and their rows are ${known.mkString(", ")}.")
    val rounds = Some(arguments(3)).filter(_.nonEmpty).map(runs => Rounds(runs.toInt, runs.toInt))
    new Benchmark(new File(arguments(0)), names(1), names(2), rounds).run()
  }
}

private final class Benchmark(
    directory: File,
    rowNames: Set[String],
    engineNames: Set[String],
    asked: Option[Rounds]) {

  /** Comet's shuffle manager serves Spark's own shuffles too. */
  private val CometSettings = Map(
    "spark.plugins" -> "org.apache.spark.CometPlugin",
    "spark.shuffle.manager" -> "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager")

  /** Their extensions add to the planning of every query, so they are on only for their own rows. */
  private val hasTables =
    TableFormats.arePresent && rowNames.nonEmpty && rowNames.forall(_.matches("(delta|iceberg).*"))
  private val formats =
    if (hasTables)
      // Iceberg loads a path through the catalog of this name, which would be Hive's.
      TableFormats.settings(directory.getPath) ++
        TableFormats.icebergCatalog("default_iceberg", directory.getPath)
    else Map("spark.sql.extensions" -> "io.sluice.spark.SluiceExtensions")

  private val stopwatch = new Stopwatch(
    formats ++ Map(
      "spark.sluice.enabled" -> "false",
      // Comet switches itself off without memory outside the heap.
      "spark.memory.offHeap.enabled" -> "true",
      "spark.memory.offHeap.size" -> "4g",
      "spark.comet.shuffle.enabled" -> "false",
      "spark.comet.enabled" -> "false") ++ (if (hasComet)
                                              CometSettings
                                            else Map.empty))
  private val tables = new Tables(stopwatch.spark, directory, stopwatch.cores)
  private val manyRounds = asked.getOrElse(Rounds(warmUps = 3, timed = 5))
  private val fewRounds = asked.getOrElse(Rounds(warmUps = 1, timed = 3))
  private val thorough = new Contest(stopwatch, tables.path, manyRounds)
  private val brief = new Contest(stopwatch, tables.path, fewRounds)
  private val ours = Seq(Spark, Source, Takeover)
  private val comet = withComet(Spark)

  def run(): Unit = {
    println(
      s"Spark $SPARK_VERSION on ${stopwatch.cores} cores. Times are in ms: the median ± half the range.")
    section("twelve", thorough, ours ++ Seq(CometScan, CometRowFilter, comet, Replay)).foreach {
      report =>
        println(s"\nCPU time, and the rise in resident memory\n\n${report.costs}")
        Files.write(
          new File(directory.getParentFile, "bench.svg").toPath,
          report.chart.getBytes("UTF-8"))
    }
    section("shapes", thorough, ours :+ comet)
    section("control", thorough, Seq(without(Source, "Filtering off", "filters"), Source, comet))
    section("scale", brief, ours :+ comet).foreach(report =>
      println(s"\nPeak native memory\n\n${report.nativeMemory}"))
    val engines = Seq(Spark, Takeover, comet)
    section("variants", thorough, engines)
    section("encrypted", thorough, engines.map(_.copy(options = Encryption.Options)))
    section("dashboard", thorough, engines)
    // In ANSI mode a cast that overflows would be an error.
    section(
      "hopeless",
      thorough,
      Seq(without(Takeover, "Both off", "aggregates,expressions"), Takeover, comet).map(engine =>
        engine.also(engine.name, "spark.sql.ansi.enabled" -> "false")))
    section("tpch", brief, engines)
    if (rowNames.nonEmpty)
      Seq("tpchTenfold", "tpcds", "tpcdsDays").foreach(section(_, brief, engines))
    section("allMatch", thorough, Seq(without(Takeover, "Joins off", "joins"), Takeover, comet))
    Seq("orc", "orcShapes").foreach(section(_, thorough, OverOrc :+ withComet(OverOrc.head)))
    if (hasTables) {
      def over(own: Engine) = Seq(own, withSluice(own), withComet(own))
      for (own <- Seq(Delta, Iceberg)) {
        section(own.format, thorough, over(own))
        section(s"${own.format}Dashboard", brief, over(own))
      }
      section("icebergOrc", thorough, over(Iceberg))
    }
    overS3()
    stopwatch.spark.stop()
  }

  private def without(engine: Engine, name: String, work: String) =
    engine.also(name, "spark.sluice.disable" -> work)

  private def overS3(): Unit = {
    val s3 = new OverS3(stopwatch, tables, manyRounds)
    def viaHadoop(engine: Engine, name: String) =
      engine.also(s"${engine.name}, $name", "spark.sluice.storage.route" -> "hadoop")
    val ofIceberg = Seq(Iceberg, withSluice(Iceberg), viaHadoop(withSluice(Iceberg), "S3FileIO"))
    val (prefix, engines) =
      // The table's metadata is on the local disk, where Comet would look for the data too.
      if (hasTables) ("icebergS3", ofIceberg)
      else ("s3", ours ++ ours.tail.map(viaHadoop(_, "Hadoop")) :+ comet)
    for ((name, delayMillis, bytesPerSecond) <- Seq(
        (prefix, 30L, Double.PositiveInfinity),
        (s"${prefix}Slow", 100L, 25e6)) if chosen(name).nonEmpty)
      s3(delayMillis, bytesPerSecond)(section(name, _, engines).foreach(report =>
        println(s"\nRequests and bytes\n\n${report.traffic}")))
  }

  private def chosen(section: String) =
    Workload.Sections.toMap
      .apply(section)
      .filter(row => rowNames.isEmpty || rowNames(section) || rowNames(row.name))

  private def section(name: String, contest: Contest, entrants: Seq[Engine]): Option[Report] =
    Some(chosen(name)).filter(_.nonEmpty).map { workloads =>
      val engines = entrants.filter(hasComet || !_.isComet).filter { engine =>
        engine == entrants.head || engineNames.isEmpty || engineNames.exists(
          engine.name.toLowerCase.startsWith)
      }
      println(s"\n## $name\n\n${new Report(engines, Nil).header}")
      val rows = workloads.map { workload =>
        val fitting = engines.filter {
          case Replay => workload.isScan
          case CometRowFilter => workload.isFiltered
          case engine => workload.admitsComet || !engine.isComet
        }
        val row = workload.name -> contest(workload, fitting)
        // A section can take an hour.
        println(new Report(engines, Seq(row)).times)
        row
      }
      val report = new Report(engines, rows)
      if (rows.size > 1) println(report.summaries)
      report
    }
}
