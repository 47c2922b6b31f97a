package io.sluice.it.matrix

import org.apache.spark.sluice.StageCounters
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.execution.{FileSourceScanExec, FormattedMode, ReusedSubqueryExec}
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec
import org.apache.spark.sql.functions.broadcast

import io.sluice.it.{Answer, Outcome, ParquetFiles, SluiceSuite}

class OtherParquetFormat extends ParquetFileFormat

class TakeoverSuite extends SluiceSuite {
  private lazy val path = {
    val path = newPath()
    spark
      .sql("""select id, int(id % 10) k, string(id % 100) t, int(id % 4) p,
                |  named_struct('a', id, 'heavy', sha2(string(id), 512)) s from range(8000)""".stripMargin)
      .coalesce(1)
      .write
      .partitionBy("p")
      .parquet(path)
    path
  }

  private def data = spark.read.parquet(path)
  private def explained(query: DataFrame) = withTakeover(query.queryExecution.simpleString)
  private def bytesRead(query: => DataFrame) = StageCounters
    .during(spark.sparkContext)(withTakeover(query.collect()))
    ._2("Sluice: bytes read natively")

  for (adaptive <- Seq(false, true)) {
    def withAqe(name: String)(body: => Any): Unit =
      test(s"$name, with AQE $adaptive")(withConf("spark.sql.adaptive.enabled" -> adaptive)(body))

    withAqe("an exact filter leaves Spark's plan, and EXPLAIN says so") {
      def query = data.where("K > 6 and t like '1%' and p < 3").groupBy("p").sum("s.a")
      assert(!checkTakeover(query).hasFilter)
      assertMentions(explained(query), "Format: Sluice, filtering [", "StartsWith(t")
      assertMentions(withTakeover(query.queryExecution.explainString(FormattedMode)), "Scan sluice")
      assert(checkTakeover(data.where("k = 3 and id % 3 = 1 and s.a < 900").select("t")).hasFilter)
    }

    withAqe("dynamic partition pruning") {
      val names = write("select int(id) key, if(id = 2, 'wanted', 'other') name from range(4)")
      val answer = checkTakeover(
        data.join(
          broadcast(spark.read.parquet(names).where("name = 'wanted'").selectExpr("key p")),
          "p"))
      val files = Outcome.collect(answer.plan) {
        case scan: FileSourceScanExec if scan.relation.partitionSchema.nonEmpty =>
          scan.metrics("numFiles").value
      }
      assert(files == Seq(1))
    }

    withAqe("exchanges and subqueries are reused, but only between equal filters") {
      def reuses(answer: Answer) = Outcome
        .collectWithSubqueries(answer.plan) {
          case reused @ (_: ReusedExchangeExec | _: ReusedSubqueryExec) => reused
        }
        .nonEmpty
      def union(conditions: String*) = checkTakeover {
        val table = data
        conditions.map(table.where(_).select("id").repartition(2)).reduce(_ union _)
      }
      assert(reuses(union("k = 1", "k = 1")) && !reuses(union("k = 1", "k = 2")))
      data.createOrReplaceTempView("t")
      val top = "(select max(id) from t where k = 3)"
      assert(reuses(checkTakeover(spark.sql(s"select id, $top from t where id > $top"))))
    }
  }

  test("only the leaves in use are read") {
    assert(bytesRead(data.select("s.a")) < bytesRead(data.select("s")) / 10)
  }

  test("a nested filter that stays with Spark still skips") {
    assert(bytesRead(data.where("s.a < 0 and rand() < 0.9")) < bytesRead(data.select("s")) / 10)
  }

  test("switched off, the plan is the stock one") {
    assertMentions(data.where("k = 1").queryExecution.simpleString, "Format: Parquet,", "Filter")
    val others = spark.read.format(classOf[OtherParquetFormat].getName).load(path)
    assert(!others.queryExecution.simpleString.contains("Sluice"))
  }

  test("a scan that is left to Spark says why") {
    def query = data.where("k = 1")
    withConf("spark.sql.parquet.enableVectorizedReader" -> false) {
      val reason = "Spark's vectorized reader is off"
      assertMentions(
        refused(withTakeover(Outcome.of(query))).messages,
        "SLUICE_UNSUPPORTED",
        reason)
      withConf("spark.sluice.fallback" -> "allow") {
        assertMentions(explained(query), s"Parquet, not Sluice: $reason")
        assertSame(answered(withTakeover(Outcome.of(query))), answered(viaSpark(_ => query)))
      }
    }
  }

  test("a file that falls back still gets the filter that Spark dropped") {
    val mixed = write("select id, -id negated from range(100)")
    ParquetFiles.writeNotNative(
      mixed,
      "required int64 id; required int64 negated;",
      (100L until 200L).map(id => Seq(id, -id)))
    def query = spark.read
      .schema("id long, negated long")
      .parquet(mixed)
      .where("negated between -120 and -80")
      .select("id")
    for (wholeStage <- Seq(true, false))
      withConf("spark.sluice.fallback" -> "allow", "spark.sql.codegen.wholeStage" -> wholeStage) {
        val (answer, counters) =
          StageCounters.during(spark.sparkContext)(answered(withTakeover(Outcome.of(query))))
        assert(!assertSame(answer, answered(viaSpark(_ => query))).hasFilter)
        assert(
          counters("Sluice: splits read by Spark") == 1 && counters(
            "Sluice: splits read natively") == 1)
      }
  }

  test("_metadata, input_file_name, a seeded sample, and whole-stage codegen off") {
    for (wholeStage <- Seq(true, false)) withConf("spark.sql.codegen.wholeStage" -> wholeStage) {
      checkTakeover(data.where("k = 3 and _metadata.row_index < 50").select("id", "p", "_metadata"))
      checkTakeover(data.where("k = 3").selectExpr("s", "input_file_name()"))
      checkTakeover(data.where("rand(1) < 0.5 and k < 5").select("id"))
    }
  }

  test("a plan runs on a thread that has no active session") {
    val execution = withTakeover {
      val execution = data.where("k = 3").queryExecution
      execution.executedPlan
      execution
    }
    SparkSession.clearActiveSession()
    try assert(natively(execution.toRdd.count()) == 800)
    finally SparkSession.setActiveSession(spark)
  }

  test("caching") {
    val cached = withTakeover(data.where("k = 3").cache())
    try
      assertSame(
        natively(answered(Outcome.of(cached.select("*")))),
        answered(viaSpark(_ => data.where("k + 0 = 3"))))
    finally cached.unpersist(): Unit
  }

  test("ignoreCorruptFiles and ignoreMissingFiles") {
    val damaged = write(
      "select id from range(3)",
      write("select id from range(3)", write("select id from range(3)")))
    val files = dataFiles(damaged)
    java.nio.file.Files.write(files(0).toPath, Array[Byte](1, 2, 3))
    val options = Map("ignoreCorruptFiles" -> "true", "ignoreMissingFiles" -> "true")
    val (lenient, strict) = (
      spark.read.options(options).schema("id long").parquet(damaged),
      spark.read.schema("id long").parquet(damaged))
    assert(files(1).delete())
    assert(checkTakeover(lenient.select("*")).rows.size == 3)
    assertMentions(refused(withTakeover(Outcome.of(strict))).messages, ".parquet")
  }

  test("a stream resumes from its checkpoint") {
    val (source, sink, checkpoint) = (write("select id from range(10)"), newPath(), newPath())
    def run(format: String) = natively(withTakeover {
      val stream = spark.readStream
        .format(format)
        .schema("id long")
        .load(source)
        .where("id > 4")
        .writeStream
        .option("checkpointLocation", checkpoint)
        .start(sink)
      try stream.processAllAvailable()
      finally stream.stop()
    })
    run("parquet")
    write("select id from range(10, 20)", source)
    run("sluice")
    assertSame(answered(viaSpark(_.load(sink))), answered(viaSpark(_ => spark.range(5, 20).toDF())))
  }

  test("a file that Spark cannot infer has two ways in: the sluice source, and a supplied schema") {
    val file = fixture("wide_timestamps_edges")
    refused(withTakeover(Outcome.of(spark.read.parquet(file))))
    val supplied = natively(
      withTakeover(answered(Outcome.of(spark.read.schema("nanos timestamp").parquet(file)))))
    assertSame(supplied, native(_.load(file).select("nanos")))
  }
}
