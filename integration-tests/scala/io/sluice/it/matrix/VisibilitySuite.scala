package io.sluice.it.matrix

import java.util.concurrent.atomic.AtomicLong

import org.apache.spark.scheduler.{SparkListener, SparkListenerTaskEnd}
import org.apache.spark.sluice.StageCounters
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.execution.FormattedMode
import org.scalatest.concurrent.Eventually
import org.scalatest.time.{Seconds, Span}

import io.sluice.it.{LogCapture, MislinkedFileSystem, Outcome, ParquetFiles, SluiceSuite, SqlTab}

class VisibilitySuite extends SluiceSuite with Eventually {
  private lazy val path = write(
    "select id, named_struct('a', id * 7, 'b', string(id)) s from range(50000)")

  test("EXPLAIN names the scan and its read schema") {
    val execution = spark.read.format("sluice").load(path).select("s.a").queryExecution
    assertMentions(
      execution.simpleString,
      "SluiceScan",
      "ReadSchema: struct<s:struct<a:bigint>>",
      "Reader: native")
    assertMentions(
      execution.explainString(FormattedMode),
      "Format: sluice",
      "ReadSchema: struct<s:struct<a:bigint>>",
      "Reader: native")
  }

  test("bytes and rows reach the task's input metrics") {
    val frame = spark.read.format("sluice").load(path).select("s.a")
    val (bytes, rows) = (new AtomicLong, new AtomicLong)
    val listener = new SparkListener {
      override def onTaskEnd(task: SparkListenerTaskEnd): Unit =
        if (task.taskMetrics.inputMetrics.recordsRead == 50000 && task.taskType == "ResultTask") {
          bytes.set(task.taskMetrics.inputMetrics.bytesRead)
          rows.set(task.taskMetrics.inputMetrics.recordsRead)
        }
    }
    spark.sparkContext.addSparkListener(listener)
    try {
      val nativeBytes = native(_ => frame).metric("bytes read natively")
      eventually(timeout(Span(10, Seconds)))(assert(bytes.get == nativeBytes && rows.get == 50000))
    } finally spark.sparkContext.removeSparkListener(listener)
  }

  test("native events reach Spark's log") {
    val (_, log) = LogCapture("io.sluice.native")(native(_.load(path).select("s.a")))
    assertMentions(log, "reading 1 leaves in 1 row groups", path)
  }

  private def asShipped[T](body: => T) = withConf(
    "spark.sluice.enabled" -> true,
    "spark.sluice.fallback" -> "allow",
    "spark.sluice.metrics" -> "few")(body)

  private def explained(query: DataFrame) =
    Seq(query.queryExecution.simpleString, query.queryExecution.explainString(FormattedMode))

  private def shownOn(node: String) = SqlTab.latest(spark).collect {
    case (name, metrics) if name.startsWith(node) => metrics
  }

  private lazy val notNative = {
    val path = write("select id from range(10)")
    ParquetFiles.makeNotNative(dataFiles(path).head)
    path
  }

  for (adaptive <- Seq(false, true)) {
    def withAqe(name: String)(body: => Any): Unit = test(s"$name, with AQE $adaptive")(
      asShipped(withConf("spark.sql.adaptive.enabled" -> adaptive)(body)))

    withAqe("takeover shows what it has pushed, and a few metrics on the scan's own node") {
      val query = spark.read.parquet(path).where("id % 10 = 3 and id < 100").repartition(2)
      explained(query).foreach(assertMentions(_, "Format: Sluice, filtering [", "LessThan(id,100)"))
      val (_, counters) = StageCounters.during(spark.sparkContext)(query.collect())
      val Seq(shown) = shownOn("Scan sluice"): @unchecked
      assert(shown("Sluice: splits read natively") == "1" && shown("number of output rows") == "10")
      assert(shown.contains("Sluice: rows kept from Spark") && shown("number of files read") == "1")
      assert(counters.keys.count(_.startsWith("Sluice")) == 4)
      assert(shown.keys.count(_.startsWith("Sluice")) < 10)
    }

    for ((format, node, prefix) <- Seq(
        ("parquet", "Scan sluice", "Sluice: "),
        ("sluice", "BatchScan", "")))
      withAqe(s"of two $format scans in one stage, only that whose file fell back says why") {
        val query = Seq(path, notNative)
          .map(spark.read.format(format).load(_).select("id"))
          .reduce(_ union _)
          .repartition(2)
        explained(query).foreach(text => assert(!text.contains("but Spark read")))
        assert(query.collect().length == 50010)
        val reasons = shownOn(node).map(_(s"${prefix}reason for Spark's reader"))
        assert(reasons == Seq("none", "columns kept in another file are not native (column id)"))
        for (text <- explained(query))
          assertMentions(text, "but Spark read 1 of the splits, because columns kept in", notNative)
      }

    withAqe("a scan that is left to Spark has its whole reason on its node") {
      val reason = "spark.sluice.disable must be a list from filters, expressions, aggregates, " +
        "topn, joins, cache, statistics, dictionaries, blooms, pages, not "
      withConf("spark.sluice.disable" -> "<b>") {
        val query = spark.read.parquet(path).repartition(2)
        explained(query).foreach(assertMentions(_, s"Parquet, not Sluice: $reason'<b>'"))
        query.collect()
        assert(shownOn("Scan parquet").head.contains(s"left to Spark, because $reason'(b)'"))
      }
    }

    val untouched = Seq[(String, Seq[(String, String)], () => DataFrame)](
      (
        "it is one of Spark's V2 file scans",
        Seq("spark.sql.sources.useV1SourceList" -> ""),
        () => spark.read.parquet(path)),
      (
        s"${classOf[OtherParquetFormat].getName} has a reader of its own",
        Nil,
        () => spark.read.format(classOf[OtherParquetFormat].getName).load(path)),
      (
        "planning failed with java.lang.NoSuchMethodError: initialize",
        MislinkedFileSystem.Settings,
        () => spark.read.parquet(s"elsewhere://$path")))
    for ((reason, settings, table) <- untouched)
      withAqe(s"a scan says that $reason, and fails under strict")(withConf(settings: _*) {
        def query = table().where("id < 100").repartition(2)
        def under(mode: String) = withConf("spark.sluice.fallback" -> mode)(Outcome.of(query))
        explained(query).foreach(assertMentions(_, "SluiceNotNative", reason))
        val (answer, log) = LogCapture("io.sluice")(answered(under("allow")))
        assert(
          shownOn("SluiceNotNative").map(_.keySet) == Seq(Set(s"left to Spark, because $reason")))
        assert(answer.hasFilter)
        assertSame(answer, withConf("spark.sluice.enabled" -> false)(answered(Outcome.of(query))))
        assertMentions(log, reason)
        assertMentions(refused(under("strict")).messages, "SLUICE_UNSUPPORTED", reason)
        if (reason.startsWith("planning")) refused(under("error")) else answered(under("error"))
      })
  }

  test("strict passes what is native and other formats, and fails on a file that is not") {
    val json = newPath()
    spark.range(3).write.json(json)
    asShipped(withConf("spark.sluice.fallback" -> "strict") {
      assert(
        natively(
          spark.read.parquet(path).select("id").union(spark.read.json(json)).count()) == 50003)
      assertMentions(refused(Outcome.of(spark.read.parquet(notNative))).messages, "another file")
    })
  }

  test("a cached plan keeps its reader") {
    val cached = withTakeover(spark.read.parquet(path).where("id = 7").cache())
    try assert(natively(spark.read.parquet(path).where("id = 7").count()) == 1)
    finally cached.unpersist(): Unit
  }
}
