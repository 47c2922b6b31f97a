package io.sluice.it.matrix

import java.io.{ObjectOutputStream, OutputStream}
import java.lang.management.ManagementFactory

import org.apache.commons.io.output.NullOutputStream
import org.apache.spark.sluice.StageCounters
import org.apache.spark.sql.{Column, DataFrame, Observation, SparkSession}
import org.apache.spark.sql.connector.catalog.SupportsRead
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.functions.{col, count, lit}
import org.apache.spark.sql.util.CaseInsensitiveStringMap

import io.sluice.it.{Outcome, ParquetFiles, PlanShape, SluiceSuite}

/** The job around a scan behaves as it does without Sluice. */
class SurroundingPlanSuite extends SluiceSuite {
  private lazy val path = write(
    "select id, int(id % 1000) k, sha1(string(id)) s from range(0, 50000, 1, 1)")

  for (format <- Seq("parquet", "orc"); isAdaptive <- Seq(true, false))
    test(s"a star join keeps its partition pruning, in $format with AQE $isAdaptive") {
      val (events, days) = (newPath(), newPath())
      spark
        .range(0, 600, 1, 1)
        .selectExpr("id", "int(id % 6) day")
        .write
        .partitionBy("day")
        .format(format)
        .save(events)
      spark
        .range(6)
        .selectExpr("int(id) day", "concat('w', id div 2) week")
        .write
        .format(format)
        .save(days)
      def query = spark.read
        .format(format)
        .load(events)
        .join(spark.read.format(format).load(days), "day")
        .where("week = 'w0'")
        .groupBy("week")
        .count()
      withConf("spark.sql.adaptive.enabled" -> isAdaptive) {
        val sparks = PlanShape.of(answered(Outcome.of(query)).plan)
        assert(sparks.pruningSubqueries == 1)
        assert(PlanShape.of(checkTakeover(query).plan) == sparks)
      }
    }

  test("filters that differ only in the order of their operands share an exchange") {
    for (format <- Seq("parquet", "sluice")) {
      def query(format: String) = Seq("k in (1, 2) or id = 9", "9 = id or k in (2, 1)")
        .map(spark.read.format(format).load(path).where(_).repartition(2, col("k")))
        .reduce(_ union _)
      val (ours, sparks) =
        (withTakeover(answered(Outcome.of(query(format)))), answered(Outcome.of(query("parquet"))))
      assert(
        Seq(assertSame(ours, sparks), sparks).map(answer =>
          PlanShape.of(answer.plan).reusedExchanges) == Seq(1, 1),
        format)
    }
  }

  test("a column that the filter clears of NULLs is not nullable above the scan") {
    for (columns <- Seq(Seq("*"), Seq("k"), Seq("id", "_metadata.file_size"))) {
      def query = spark.read
        .parquet(path)
        .where("k > 5 and s like '%a%' and id % 2 = 0")
        .selectExpr(columns: _*)
      def nullability(frame: DataFrame) = frame.queryExecution.executedPlan.output.map(_.nullable)
      assert(checkTakeover(query).plan.output.map(_.nullable) == nullability(query))
    }
  }

  test("an observation works, and so does the next query") {
    val observation = Observation()
    natively(
      withTakeover(
        spark.read
          .parquet(path)
          .where("k = 1")
          .observe(observation, count(lit(1)).as("rows"))
          .collect()))
    assert(observation.get("rows") == 50L)
    checkTakeover(spark.read.parquet(path).where("k = 2"))
  }

  test("no session is sent to the executors") {
    for (format <- Seq("parquet", "sluice")) {
      val rows =
        withTakeover(spark.read.format(format).load(path).where("k = 1").queryExecution.toRdd)
      var sessions = 0
      val sink: OutputStream = NullOutputStream.INSTANCE
      new ObjectOutputStream(sink) {
        enableReplaceObject(true)
        override def replaceObject(sent: AnyRef): AnyRef = sent match {
          case _: SparkSession => sessions += 1; null
          case _ => sent
        }
      }.writeObject(rows)
      assert(sessions == 0, format)
    }
  }

  private def inputRecords(query: => DataFrame) =
    StageCounters
      .during(spark.sparkContext)(query.collect())
      ._2("internal.metrics.input.recordsRead")

  test("a stage's input records include the rows that the scan drops") {
    def query(format: String, path: String) =
      spark.read.format(format).load(path).where("s like '%abc%'")
    val fallsBack = write("select sha1(string(id)) s from range(5000)")
    ParquetFiles.makeNotNative(dataFiles(fallsBack).head)
    for (format <- Seq("parquet", "sluice")) withTakeover {
      assert(inputRecords(query(format, path)) == 50000)
      assert(
        withConf("spark.sluice.fallback" -> "allow")(
          inputRecords(query(format, fallsBack))) == 5000)
    }
  }

  test("a stream's numInputRows is Spark's") {
    def inputRows(format: String, condition: String) = {
      val stream = spark.readStream
        .format(format)
        .schema("id long, k int, s string")
        .load(path)
        .where(condition)
        .writeStream
        .format("noop")
        .option("checkpointLocation", newPath())
        .start()
      try stream.processAllAvailable()
      finally stream.stop()
      stream.recentProgress.map(_.numInputRows).sum
    }
    for (condition <- Seq("k = 7", "id < 4", "k in (1, 2) and k in (0.5, 2) and s like '%a%'")) {
      val sparks = inputRows("parquet", condition)
      assert(
        natively(withTakeover(inputRows("parquet", condition))) == sparks && sparks > 1000,
        condition)
    }
    assert(natively(inputRows("sluice", "id < 4")) == inputRows("parquet", "id < 4"))
  }

  test("a deep tree of AND and OR") {
    // Spark 4 overflows its own stack sooner.
    val depth = if (sparkIsAtLeast("4.0")) 150 else 520
    val chain = (1 to depth).map(n => col("id") === n && col("k") === n).reduce(_ || _)
    val alternating = (1 to depth).foldLeft[Column](col("id") === 0)((tree, n) =>
      if (n % 2 == 0) tree || col("id") === n else tree && col("k") =!= n)
    withConf(
      "spark.sql.parquet.filterPushdown" -> false,
      "spark.sql.codegen.wholeStage" -> false,
      "spark.sql.codegen.factoryMode" -> "NO_CODEGEN") {
      assert(!checkTakeover(spark.read.parquet(path).where(chain)).hasFilter)
      checkEveryWay(path)(_.where(col("id") < 600 && alternating))
    }
  }

  test("the work of planning a scan grows with its columns, and not with their square") {
    val threads = ManagementFactory.getThreadMXBean.asInstanceOf[com.sun.management.ThreadMXBean]
    def allocated = threads.getThreadAllocatedBytes(Thread.currentThread.getId)
    def bytesToPlan(columns: Int) = {
      val frame = source.schema((1 to columns).map(n => s"c$n int").mkString(",")).load(path)
      val table = frame.queryExecution.analyzed.collectFirst {
        case relation: DataSourceV2Relation => relation.table
      }.get
      val builder = table.asInstanceOf[SupportsRead].newScanBuilder(CaseInsensitiveStringMap.empty)
      val before = allocated
      builder.build()
      allocated - before
    }
    bytesToPlan(10)
    assert(bytesToPlan(10000) < 15 * bytesToPlan(1000))
  }
}
