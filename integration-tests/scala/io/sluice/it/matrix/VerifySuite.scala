package io.sluice.it.matrix

import java.nio.ByteBuffer

import org.apache.spark.sql.Row

import io.sluice.it.{ParquetFiles, SluiceSuite}
import io.sluice.spark.Sluice

class VerifySuite extends SluiceSuite {
  private lazy val path = write(
    "select id, int(id % 7) k, array(id, null) a, map(id, 'x') m from range(20000)")

  for (format <- Seq("parquet", "sluice")) {
    test(s"a query of $format is read by each reader, and agrees") {
      spark.read.format(format).load(path).createOrReplaceTempView("verified")
      val query =
        spark.sql("select a, m from verified where id > 99 and k = (select max(k) from verified)")
      val report = natively(Sluice.verify(query.union(spark.read.parquet(path).select("a", "m"))))
      assert(report.isSame && report.scans == 3 && report.leftToSpark.isEmpty)
      assert(report.sluice.rows == query.count() + 20000 && report.spark.rows == report.sluice.rows)
      assert(report.sluice.bytesRead > 100000 && report.spark.bytesRead > 100000)
      assertMentions(report.toString, "The answers are the same.", "ms")
    }

    test(s"the row with NaN that Spark loses is reported, for $format") {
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
      val report = withTakeover(Sluice.verify(spark.read.format(format).load(path).where("x > 2")))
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

  test("a command is not run again") {
    spark.sql("create table verified_once (id long) using parquet")
    try {
      assert(Sluice.verify(spark.sql("insert into verified_once values (1)")).isSame)
      assert(spark.table("verified_once").count() == 1)
    } finally spark.sql("drop table verified_once"): Unit
  }
}
