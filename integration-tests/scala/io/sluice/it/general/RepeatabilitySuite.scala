package io.sluice.it.general

import java.io.{File, RandomAccessFile}
import java.nio.file.Files

import org.apache.spark.sql.functions.{col, udf}

import io.sluice.it.{Outcome, ParquetFiles, SluiceSuite}

/** A query's outcome depends on its files, and not on clocks, batches or the order of its conjuncts. */
class RepeatabilitySuite extends SluiceSuite {
  private val Rows = 200000

  /** `b` overflows in `rows`. No statistic can rule those rows out. */
  private def withOverflowIn(rows: Range)(a: Int => Int) = ParquetFiles.write(
    newPath(),
    "optional int32 a; optional int64 b (TIMESTAMP_MILLIS);",
    (0 until Rows).map(row =>
      Seq[Any](a(row), if (rows.contains(row)) Long.MaxValue else row % 1000 * 1000L)))

  private def inEveryOrder(check: String => Any) =
    for (conjuncts <- Seq("a >= 35", "b >= timestamp_seconds(900)").permutations;
      batchRows <- Seq(100, 4096))
      withConf(
        "spark.sql.parquet.columnarReaderBatchSize" -> batchRows,
        "spark.sql.parquet.filterPushdown" -> false)(check(conjuncts.mkString(" and ")))

  test("a value that overflows raises nothing in a row that another conjunct drops") {
    val bad = 150000 until 150010
    def a(row: Int) = if (bad.contains(row)) 1 else 30 + row % 20
    val (path, sound) = (withOverflowIn(bad)(a), withOverflowIn(0 until 0)(a))
    inEveryOrder { condition =>
      val right = answered(viaSpark(_.load(sound).where(condition)))
      assertSame(native(_.load(path).where(condition)), right)
      assertSame(
        natively(withTakeover(answered(Outcome.of(spark.read.parquet(path).where(condition))))),
        right)
    }
    for (condition <- Seq("a = 31", "a = 31 and b is not null"))
      assertSame(
        native(_.load(path).where(condition).select("b")),
        answered(viaSpark(_.load(sound).where(condition).select("b"))))
  }

  test("nor where Spark applies the filter itself") {
    val bad = 150000 until 150010
    def a(row: Int) = if (bad.contains(row)) 2 else row % 2 * 2 + 1
    val (path, sound) = (withOverflowIn(bad)(a), withOverflowIn(0 until 0)(a))
    val right = answered(viaSpark(_.load(sound).where("a = 1").select("b")))
    assertSame(
      natively(answered(Outcome.of(spark.sql(s"select b from sluice.`$path` where a = 1")))),
      right)
    withConf("spark.sluice.disable" -> "filters")(
      assertSame(native(_.load(path).where("a = 1").select("b")), right))
  }

  test("it always raises in a row that nothing else drops") {
    val path = withOverflowIn(150015 until 150016)(30 + _ % 20)
    inEveryOrder(condition =>
      for (read <- Seq(viaSluice _, viaSpark _))
        assertMentions(refused(read(_.load(path).where(condition))).messages, "long overflow"))
  }

  test("a damaged page raises nothing among rows that another conjunct drops") {
    val path = write(
      "select id div 50000 a, id b from range(0, 100000, 1, 1)",
      options =
        Map("parquet.enable.dictionary" -> "false", "parquet.page.row.count.limit" -> "10000"))
    val (file, query) = (
      dataFiles(path).head,
      (condition: String) =>
        (_.option("parquet.page.verify-checksum.enabled", true).load(path).where(condition)): Query)
    var start = 0L
    ParquetFiles.editFooter(file)(footer =>
      start = ParquetFiles.chunks(footer).last.getData_page_offset)
    val bytes = Files.readAllBytes(file.toPath)
    Files.write(file.toPath, bytes.updated(start.toInt + 500, (~bytes(start.toInt + 500)).toByte))
    withConf("spark.sql.parquet.filterPushdown" -> false) {
      for (condition <- Seq("a = 1 and b != 60000", "b != 60000 and a = 1"))
        assert(native(query(condition)).rows.size == 49999)
      assertMentions(
        refused(viaSluice(query("a = 0 and b != 60000"))).messages,
        "checksum",
        "column b")
    }
  }

  test("nor in a batch whose kept rows all lie before it") {
    val path = write(
      "select id a, id b from range(0, 2000, 1, 1)",
      options =
        Map("parquet.enable.dictionary" -> "false", "parquet.page.row.count.limit" -> "1000"))
    val file = dataFiles(path).head
    var end = 0L
    ParquetFiles.editFooter(file) { footer =>
      val b = ParquetFiles.chunks(footer).last
      end = b.getData_page_offset + b.getTotal_compressed_size
    }
    val bytes = Files.readAllBytes(file.toPath)
    Files.write(file.toPath, bytes.updated(end.toInt - 9, (~bytes(end.toInt - 9)).toByte))
    for (batchRows <- Seq(100, 4096))
      withConf(
        "spark.sql.parquet.filterPushdown" -> false,
        "spark.sql.parquet.columnarReaderBatchSize" -> batchRows) {
        val query: Query =
          _.option("parquet.page.verify-checksum.enabled", true).load(path).where("a = 5 and b > 0")
        assert(native(query).rows == Seq("{5,5}"))
      }
  }

  for (format <- Seq("parquet", "orc"))
    test(s"a $format file that is overwritten in place during a scan is an error that names it") {
      def file(first: Int) = {
        val path = newPath()
        spark
          .range(first, first + 500000L, 1, 1)
          .selectExpr("double(id) x")
          .write
          .option("compression", "none")
          .option("parquet.enable.dictionary", false)
          .format(format)
          .save(path)
        new File(path).listFiles().filter(_.getName.endsWith(".crc")).foreach(_.delete())
        new File(path).listFiles().find(_.getName.endsWith(format)).get
      }
      val (target, other) = (file(0).getPath, Files.readAllBytes(file(1000000).toPath))
      val overwrites = udf { (x: Double) =>
        if (x == 0) {
          val out = new RandomAccessFile(target, "rw")
          try out.write(other)
          finally out.close()
        }
        true
      }
      val refusal = withConf(
        "spark.sql.files.minPartitionNum" -> 1,
        "spark.sql.files.ignoreCorruptFiles" -> true)(
        refused(withTakeover(
          Outcome.of(spark.read.format(format).load(target).where(overwrites(col("x")))))))
      assertMentions(refusal.messages, "SLUICE_STORAGE_FAILED", target, "while it was being read")
    }
}
