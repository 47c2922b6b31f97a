package io.sluice.bench

import scala.util.control.NonFatal

import org.apache.spark.sql.DataFrame

import io.sluice.harness.ProcessMemory
import io.sluice.spark.jni.{Native, NativeLibrary}

/** One timed run. `traffic` is the requests and the bytes that storage served. */
final case class Sample(
    run: Run[Unit],
    residentMegabytes: Double,
    nativeMegabytes: Double,
    traffic: (Long, Long))

/** One engine's timed runs of one workload. Comet may leave a scan to the reader that it replaces. */
final case class Result(samples: Seq[Sample], hasOwnScan: Boolean) {
  def median(of: Sample => Double): Double = samples.map(of).sorted.apply(samples.size / 2)

  def millis: Double = median(_.run.millis)

  /** Half the range. */
  def spread: Double = (samples.map(_.run.millis).max - samples.map(_.run.millis).min) / 2
}

/** How often each engine runs a workload before it is timed, and how often it is timed. */
final case class Rounds(warmUps: Int, timed: Int)

/** Runs engines against each other. They take turns, so that a slow spell of the machine falls on all. */
final class Contest(
    stopwatch: Stopwatch,
    path: String => String,
    rounds: Rounds,
    traffic: () => (Long, Long) = () => (0L, 0L)) {
  private def spark = stopwatch.spark

  NativeLibrary.load()

  def apply(workload: Workload, engines: Seq[Engine]): Map[Engine, Result] = {
    val paths = workload.tables.map { case (view, table) => view -> path(table) }
    val rows =
      if (workload.isScan)
        spark.read
          .format(engines.head.format)
          .options(engines.head.options)
          .load(paths.values.head)
          .count()
      else 0L
    val tables = engines.map { engine =>
      def reader = spark.read.format(engine.format).options(engine.options).option("rows", rows)
      engine -> paths.map { case (view, path) =>
        view -> workload.schema.fold(reader)(reader.schema(_)).load(path)
      }
    }.toMap
    val keepsScan = if (workload.isScan) Map("spark.sluice.disable" -> "aggregates") else Map.empty
    def as[T](engine: Engine)(work: => T) = stopwatch.withSettings(engine.settings ++ keepsScan) {
      tables(engine).foreach { case (view, table) => table.createOrReplaceTempView(view) }
      work
    }
    val ownScans = admit(workload, engines, engine => as(engine)(answer(workload.checked(spark))))
    val admitted = engines.filter(ownScans.contains)
    val turns =
      Seq.fill(rounds.warmUps + rounds.timed)(admitted.map(engine => as(engine)(sample(workload))))
    val results = admitted
      .zip(turns.drop(rounds.warmUps).transpose)
      .map { case (engine, samples) => engine -> Result(samples, ownScans(engine)) }
      .toMap
    for (engine <- engines if workload.isScan && !engine.isComet) {
      // The ceiling ends on a whole batch, and Delta also counts the rows of its log.
      val excess =
        if (engine == Engine.Replay) rows / 100 else if (engine.format == "delta") 100 else 0
      val delivered = results(engine).samples.map(_.run.rows)
      require(
        delivered.forall(count => count >= rows && count <= rows + excess),
        s"${engine.name} gave $delivered rows of $rows.")
    }
    results
  }

  /**
   * The engines that give the first one's answer, each with whether it did the reading. A miss on
   * either count ends the benchmark, unless it is Comet's.
   */
  private def admit(
      workload: Workload,
      engines: Seq[Engine],
      answerOf: Engine => (Seq[String], String)): Map[Engine, Boolean] = {
    val first = answerOf(engines.head)
    def check(engine: Engine) = {
      val (rows, plan) = if (engine == engines.head) first else answerOf(engine)
      require(
        rows == first._1,
        s"${engine.name} answers ${workload.name} with $rows, not ${first._1}")
      require(engine.isComet || plan.contains(engine.marker), s"${engine.name} did not run:\n$plan")
      plan.contains(engine.marker)
    }
    engines.flatMap { engine =>
      try Some(engine -> (engine == Engine.Replay || check(engine)))
      catch {
        case NonFatal(failure) if engine.isComet =>
          System.err.println(s"${engine.name} is left out of ${workload.name}: $failure")
          None
      }
    }.toMap
  }

  /** The rows, and the plan that gave them. */
  private def answer(query: DataFrame): (Seq[String], String) =
    (query.collect().map(_.toString).toSeq.sorted, query.queryExecution.executedPlan.toString)

  private def sample(workload: Workload): Sample = {
    val (requests, bytes) = traffic()
    Native.takePeakBytes()
    // The heap is resident from the start.
    val level = ProcessMemory.megabytes("VmRSS")
    val (run, peak) = ProcessMemory.peakDuring(stopwatch.time(workload.run(spark)))
    val (laterRequests, laterBytes) = traffic()
    Sample(
      run,
      (peak - level).max(0),
      Native.takePeakBytes() / 1e6,
      (laterRequests - requests, laterBytes - bytes))
  }
}
