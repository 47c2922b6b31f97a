package io.sluice.it.matrix

import org.apache.spark.sql.SparkSession

import io.sluice.it.{ParquetFiles, SluiceSuite}
import io.sluice.spark.{Report, Sluice}

class ReportSuite extends SluiceSuite {
  private lazy val path = write("select id, int(id % 10) k from range(10000)")

  private def size(path: String) = dataFiles(path).map(_.length).sum

  private def reportOf(queries: SparkSession => Any): Report = {
    val session = spark.newSession()
    Seq("enabled" -> "true", "fallback" -> "allow", "metrics" -> "few").foreach {
      case (name, value) => session.conf.set(s"spark.sluice.$name", value)
    }
    SparkSession.setActiveSession(session)
    try queries(session)
    finally SparkSession.setActiveSession(spark)
    Sluice.report(session)
  }

  private lazy val mixed = {
    val mixed = write("select id from range(100)")
    ParquetFiles.makeNotNative(dataFiles(mixed).head)
    val left = dataFiles(mixed).head
    (write("select id from range(3000)", mixed), left)
  }

  for (format <- Seq("parquet", "sluice")) {
    test(s"native scans of $format count with their size, and the rows that they keep") {
      val table = path
      val report = reportOf { session =>
        session.read.format(format).load(table).where("k = 3").collect()
        session.read.format(format).load(table).groupBy("k").count().collect()
      }
      assert(report == Report(2, 2, 2 * size(path), 2 * size(path), 9000 + 9990, Nil))
      assertMentions(
        report.toString,
        "Native scans: 2 of 2 (100%)",
        "Rows kept from Spark: 18,990",
        "Left to Spark: nothing")
    }

    test(s"a file of $format that is left to Spark counts with its own size") {
      val (table, left) = mixed
      val report = reportOf(_.read.format(format).load(table).collect())
      assert((report.scans, report.nativeScans) == ((1L, 0L)))
      assert((report.bytes, report.nativeBytes) == ((size(table), size(table) - left.length)))
      assert(report.reasons.map(left => (left.scans, left.bytes)) == Seq((1L, left.length)))
      assertMentions(report.toString, "another file", left.getName, "Remedy: Rewrite these files")
    }
  }

  test("reasons are ranked by bytes, each with its remedy") {
    val tables =
      Seq(4000, 3000, 2000).map(rows => write(s"select id, array(id) a from range($rows)"))
    val (csv, table) = (newPath(), path)
    spark.range(3).coalesce(1).write.csv(csv)
    val report = reportOf { session =>
      def read(path: String, key: String, value: String) = {
        session.conf.set(key, value)
        session.read.parquet(path).collect()
        session.conf.set(key, if (value.isEmpty) "parquet,csv" else "true")
      }
      session.read.schema("id long").csv(csv).collect()
      read(tables(2), "spark.sluice.enabled", "false")
      read(tables(0), "spark.sql.parquet.enableNestedColumnVectorizedReader", "false")
      read(tables(1), "spark.sql.sources.useV1SourceList", "")
      session.read.parquet(table).collect()
    }
    assert(report.reasons.map(_.bytes) == tables.map(size) :+ 6L)
    assert(report.nativeShareOfScans == 0.2 && report.nativeBytes == size(path))
    assert(report.bytes == (tables :+ path).map(size).sum + 6)
    val expected = Seq(
      "vectorized reader is off" -> "enableNestedColumnVectorizedReader",
      "V2 file scans" -> "useV1SourceList",
      "takeover was off" -> "spark.sluice.enabled",
      "this is CSV" -> "as Parquet or ORC")
    for ((left, (reason, remedy)) <- report.reasons.zip(expected)) {
      assertMentions(left.reason, reason)
      assertMentions(left.remedy, remedy)
    }
    assertMentions(report.reasons.head.example, tables.head.take(30))
  }

  test("a subquery counts, and a reused exchange, an EXPLAIN, a cache and a trial do not") {
    val table = path
    val report = reportOf { session =>
      session.read.parquet(table).createTempView("t")
      session.sql("select (select max(id) from t)").collect()
      session.conf.set("spark.sluice.enabled", "false")
      session.sql("select (select min(id) from t)").collect()
      session.sql("explain select * from t").collect()
      session.conf.set("spark.sluice.enabled", "true")
      val shuffled = session.table("t").repartition(2)
      shuffled.union(shuffled).collect()
      val cached = session.table("t").where("k = 1").cache()
      Seq.fill(2)(cached.count())
      cached.unpersist()
      Sluice.verify(session.table("t"))
    }
    assert((report.scans, report.nativeScans) == ((4L, 3L)))
  }

  test("a scan that a sort samples counts once, and one that never runs in its query not at all") {
    val table = path
    val report = reportOf { session =>
      session.read.parquet(table).where("k = 3").orderBy("id").collect()
      session.conf.set("spark.sluice.enabled", "false")
      session.read.parquet(table).toLocalIterator().next()
    }
    assert(report == Report(1, 1, size(path), size(path), 9000, Nil))
  }

  test("a session has its streams, and nothing of another session") {
    val (table, checkpoint) = (path, newPath())
    val report = reportOf { session =>
      val stream = session.readStream
        .schema("id long")
        .parquet(table)
        .writeStream
        .format("noop")
        .option("checkpointLocation", checkpoint)
        .start()
      try stream.processAllAvailable()
      finally stream.stop()
      spark.read.format("sluice").load(table).collect()
    }
    assert((report.scans, report.nativeScans) == ((1L, 1L)))
    assert(reportOf(_ => ()).toString == "Sluice has seen no scan of files.")
  }

  test("there is an end to the reasons that it keeps") {
    val table = write("select 1 id")
    val report = reportOf { session =>
      val rows = session.read.parquet(table)
      for (number <- 1 to 60) {
        session.conf.set("spark.sluice.memory", s"plenty $number")
        rows.select("id").collect()
      }
    }
    assert(report.reasons.size <= 51 && report.reasons.head.reason == "other reasons")
    assert(report.reasons.map(_.scans).sum == 60 && report.bytes == 60 * size(table))
  }

  test("what is no event log is refused") {
    for (other <- Seq(path, dataFiles(path).head.getPath))
      assertMentions(
        intercept[java.io.IOException](Sluice.report(spark, other)).getMessage,
        other,
        "no event log")
  }
}
