package io.sluice.it.matrix

import java.nio.ByteBuffer

import org.apache.spark.sql.Row

import io.sluice.it.{MislinkedFileSystem, ParquetFiles, SluiceSuite}
import io.sluice.spark.{Sluice, Verification}

class VerifySuite extends SluiceSuite {
  private lazy val path = write(
    "select id, int(id % 7) k, array(id, null) a, map(id, 'x') m from range(20000)")

  /** Spark's pushdown loses its NaN. */
  private lazy val withNaN = {
    val values = Seq(1.0, Double.NaN, -2.0).map(Seq(_))
    val path =
      ParquetFiles.write(newPath(), "optional double x;", values, _.withDictionaryEncoding(false))
    // The bounds that Arrow's writer gives these values.
    ParquetFiles.editFooter(dataFiles(path).head) { footer =>
      def bytes(value: Double) = ByteBuffer.allocate(8).putDouble(value).array.reverse
      val statistics = ParquetFiles.chunks(footer).head.getStatistics
      statistics.setMin_value(bytes(-2)).setMax_value(bytes(1)).setMin(bytes(-2)).setMax(bytes(1))
      footer.setCreated_by("parquet-cpp-arrow version 15.0.0"): Unit
    }
    path
  }

  for (format <- Seq("parquet", "sluice")) {
    test(s"a query of $format is read by each reader, and agrees") {
      spark.read.format(format).load(path).createOrReplaceTempView("verified")
      val query =
        spark.sql("select a, m from verified where id > 99 and k = (select max(k) from verified)")
      val report = natively(Sluice.verify(query.union(spark.read.parquet(path).select("a", "m"))))
      assert(report.isProved && report.scans == 3 && report.leftToSpark.isEmpty)
      assert(report.sluice.rows == query.count() + 20000 && report.spark.rows == report.sluice.rows)
      assert(report.sluice.bytesRead > 100000 && report.spark.bytesRead > 100000)
      assertMentions(report.toString, "The answers are the same.", "ms")
    }

    test(s"the row with NaN that Spark loses is reported, for $format") {
      val report =
        withTakeover(Sluice.verify(spark.read.format(format).load(withNaN).where("x > 2")))
      assert(!report.isSame && report.sluice.unmatched == 1 && report.spark.unmatched == 0)
      assert(report.sluice.unmatchedExamples == Seq(Row(Double.NaN)))
      assertMentions(report.toString, "The answers differ.", "only Sluice returns: 1", "[NaN]")
    }

    test(s"scans and files of $format that are left to Spark have their reasons") {
      val (mixed, json) = (write("select 1L id", write("select 2L id")), newPath())
      ParquetFiles.makeNotNative(dataFiles(mixed).head)
      spark.range(3).write.json(json)
      val query = spark.read
        .format(format)
        .load(mixed)
        .union(spark.read.format(format).load(path).selectExpr("a[0]"))
        .union(spark.read.json(json))
      val report = withConf(
        "spark.sluice.fallback" -> "allow",
        "spark.sql.parquet.enableNestedColumnVectorizedReader" -> false)(Sluice.verify(query))
      assert(report.isSame && report.leftToSpark.map(_.files.size) == Seq(1, 0, 0))
      assertMentions(
        report.toString,
        s"$mixed: columns kept in another file",
        dataFiles(mixed).head.getName,
        s"$path: Spark's vectorized reader is off",
        "json: it is not a scan of Parquet")
    }

    test(s"_metadata and partitions of $format") {
      val root = newPath()
      Seq(1, 2).foreach(p => write("select id from range(5)", s"$root/p=$p"))
      val query = spark.read.format(format).load(root).where("p = 2")
      val report =
        Sluice.verify(query.select("id", "p", "_metadata.file_name", "_metadata.row_index"))
      assert(report.isSame && report.spark.rows == 5)
    }
  }

  test("a command is not run again, and proves nothing") {
    spark.sql("create table verified_once (id long) using parquet")
    try {
      val report = Sluice.verify(spark.sql("insert into verified_once values (1)"))
      assertProvesNothing(report, "A command is not run again")
      assert(spark.table("verified_once").count() == 1)
    } finally spark.sql("drop table verified_once"): Unit
  }

  private def assertProvesNothing(report: Verification, because: String) = {
    assert(report.isSame && !report.isProved && !report.toString.contains("the same"))
    assertMentions(report.toString, "Nothing was proved", because)
  }

  for (format <- Seq("parquet", "sluice"))
    test(s"a scan of $format that Spark read both times proves nothing, and has the same bytes") {
      val report = withConf(
        "spark.sluice.fallback" -> "allow",
        "spark.sql.parquet.enableNestedColumnVectorizedReader" -> false)(
        Sluice.verify(spark.read.format(format).load(path)))
      assertProvesNothing(report, "Sluice read nothing natively")
      assert(report.sluice.bytesRead == report.spark.bytesRead && report.spark.bytesRead > 100000)
    }

  test("a scan whose planning failed is among those left to Spark") {
    val report = withConf(MislinkedFileSystem.Settings :+ ("spark.sluice.fallback" -> "allow"): _*)(
      Sluice.verify(spark.read.parquet(s"elsewhere://$path").where("k = 1")))
    assertProvesNothing(report, s"$path: planning failed with java.lang.NoSuchMethodError")
  }

  test("both runs have one current_timestamp()") {
    val query = spark.read.parquet(path).selectExpr("id", "now()", "(select current_timestamp())")
    assert(Sluice.verify(query).isProved)
  }

  /** Over `verified`, whose column `ours` tells the two readers apart. */
  private def verify(sql: String, ignore: Seq[String] = Nil, tolerance: Double = 0) = {
    val keptRows = spark.read.parquet(withNaN).where("x > 2").selectExpr("count(*) > 0 ours")
    spark.read.parquet(path).crossJoin(keptRows).createOrReplaceTempView("verified")
    Sluice.verify(spark.sql(sql), ignore, tolerance)
  }

  test("the columns that differ are named, and can be ignored") {
    val sql = "select id, if(ours and k = 1, null, a) a, m, ours from verified"
    assert(verify(sql).differingColumns == Seq("a", "ours"))
    val partly = verify(sql, Seq("OURS"))
    assert(!partly.isSame && partly.sluice.unmatched == 2857 && partly.spark.unmatched == 2857)
    assertMentions(partly.toString, "The answers differ.", "Columns that differ: a\n")
    assertMentions(verify(sql, Seq("a", "ours")).toString, "the same", "any value of a and ours")
    assertProvesNothing(verify(sql, Seq("id", "a", "m", "ours")), "every column is ignored")
    assertMentions(
      intercept[IllegalArgumentException](verify(sql, Seq("b"))).getMessage,
      "'b'",
      "id, a, m, ours")
  }

  test("floats at any depth have the tolerance, and nothing else has") {
    def sql(other: String) = s"""
      select k, x, array(struct(float(x * 1d))) nested, map(k, x) m, $other other
      from (select *, (id + 1) * if(ours, 1.000001d, 1d) x from verified where id < 300)"""
    assert(verify(sql("1")).differingColumns == Seq("x", "nested", "m"))
    assert(!verify(sql("1"), tolerance = 1e-7).isSame)
    assertMentions(verify(sql("1"), tolerance = 1e-5).toString, "the same", "up to 1.0E-5")
    for (other <- Seq(
        "1000000 + int(ours)",
        "double(if(ours, 'NaN', '1'))",
        "if(ours, null, 0d)",
        "if(ours, 1.01d, 1d)")) {
      val report = verify(sql(s"if(id = 5, $other, null)"), tolerance = 1e-5)
      assert(!report.isSame && report.sluice.unmatched == 1 && report.spark.unmatched == 1)
      assert(report.differingColumns == Seq("other"))
    }
  }

  test("under ORDER BY with LIMIT, other tied rows are accepted, and no other difference") {
    // Each run has the same rows, in another order.
    val shuffled = "(select if(ours, 19999 - id, id) n, ours from verified)"
    for (sql <- Seq(
        s"select n from $shuffled order by n % 7 desc limit 10",
        s"select n from $shuffled order by n >= 3, n % 7 limit 10",
        s"with t as $shuffled select n + 1 from (select * from t order by n % 7 limit 10)"))
      assertMentions(verify(sql).toString, "the same", "those that tie at the LIMIT")
    for (sql <- Seq(
        s"select n + if(ours, 1, 0) from $shuffled order by n % 7 desc limit 10",
        s"select n from $shuffled where n != 1 or !ours order by n >= 3, n % 7 limit 10",
        s"select if(ours, 7, n) from $shuffled order by n % 7 limit 2",
        s"select n from $shuffled limit 10"))
      assert(!verify(sql).isSame, sql)
  }
}
