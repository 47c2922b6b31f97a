package io.sluice.it.general

import java.nio.ByteBuffer

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.parquet.hadoop.rewrite.{ParquetRewriter, RewriteOptions}

import io.sluice.it.{OrcMetadata, ParquetFiles, SluiceSuite}

/** What real writers get wrong in Parquet's statistics and indexes. */
class WritersSuite extends SluiceSuite {
  for ((file, condition, rows) <- Seq(
      ("pyarrow10-chunked-dictionary", "c = 'DE'", 3),
      ("pyarrow5-categorical-nulls", "c is not null", 4),
      ("fastparquet-unsorted-categories", "n >= 5", 4),
      ("clickhouse-list-offsets", "tag like '%hit%'", 1),
      ("arrow-rs-42-empty-offset-index", "id = 150", 1),
      ("polars-null-count", "ntz is not null", 1),
      ("polars-null-count", "u = 7", 1),
      ("reversed-binary-bounds", "fx = X'6D'", 1)))
    test(s"$file where $condition") {
      for (setting <- Seq(
          "spark.sql.files.ignoreCorruptFiles" -> true,
          "spark.sql.parquet.filterPushdown" -> false,
          "spark.sluice.disable" -> "pages"))
        withConf(setting)(
          assert(checkEveryWay(falseFile(s"$file.parquet"))(_.where(condition)).rows.size == rows))
    }

  test("no aggregate is answered on a footer's word") {
    assert(
      check(
        _.load(falseFile("pyarrow5-categorical-nulls.parquet")).selectExpr("count(c)")).rows == Seq(
        "{4}"))
    assert(
      check(
        _.load(falseFile("fastparquet-unsorted-categories.parquet")).selectExpr(
          "min(n)")).rows == Seq("{1}"))
  }

  test("parquet-java's rewriter does not vouch for the bounds that it copies") {
    def bytes(value: Double) = ByteBuffer.allocate(8).putDouble(value).array.reverse
    val original = dataFiles(
      ParquetFiles.write(
        newPath(),
        "optional double x;",
        Seq(1.0, Double.NaN, 2.0).map(Seq(_)),
        _.withDictionaryEncoding(false))).head
    ParquetFiles.editFooter(original) { footer =>
      footer.setCreated_by("parquet-cpp-arrow version 15.0.0")
      ParquetFiles
        .chunks(footer)
        .head
        .getStatistics
        .setMin_value(bytes(1))
        .setMax_value(bytes(2)): Unit
    }
    val path = s"${newPath()}.parquet"
    val rewriter = new ParquetRewriter(
      new RewriteOptions.Builder(new Configuration(), new Path(original.getPath), new Path(path))
        .build())
    try rewriter.processBlocks()
    finally rewriter.close()
    assert(checkEveryWay(path)(_.where("x between 0 and 5")).rows.size == 2)
    assert(checkEveryWay(path)(_.where("x > 5")).rows == Seq("{NaN}"))
  }

  test("a writer that is not known is believed as far as Spark believes it") {
    val path = write("select id, timestamp_ntz'2020-01-01' ntz, 'a' s from range(100)")
    ParquetFiles.editFooter(dataFiles(path).head)(_.setCreated_by("a writer of tomorrow"): Unit)
    def decoded(condition: String) = check(_.load(path).where(condition)).metric("rows decoded")
    assert(decoded("id > 100") == 0 && decoded("s like 'b%'") == 0)
    assert(decoded("ntz > timestamp_ntz'2021-01-01'") == 100)
    withConf("spark.sql.parquet.filterPushdown.stringPredicate" -> false)(
      assert(decoded("s like 'b%'") == 100 && decoded("id > 100") == 0))
  }

  test("parquet-java's own switches are obeyed") {
    val path =
      write("select id from range(100)", options = Map("parquet.enable.dictionary" -> "false"))
    val off =
      Seq("stats", "columnindex").map(method => s"parquet.filter.$method.enabled" -> "false").toMap
    assert(check(_.options(off).load(path).where("id > 100")).metric("rows decoded") == 100)
  }
}

class OrcWritersSuite extends SluiceSuite {
  override protected def fileFormat: String = "orc"

  private def edited(edit: OrcMetadata => Any) = {
    val path = write("select id n from range(10)", options = Map("compression" -> "none"))
    rewrite(dataFiles(path).head) { bytes =>
      val metadata = new OrcMetadata(bytes)
      edit(metadata)
      metadata.bytes
    }
    path
  }

  test("a least value that is too high") {
    val path = edited(_.editStatistics(1)(_.getIntStatisticsBuilder.setMinimum(5)))
    assert(checkEveryWay(path)(_.where("n > 3")).rows.size == 6)
    assert(check(_.load(path).selectExpr("min(n)")).rows == Seq("{0}"))
  }

  test("what Spark's reader ignores is no damage") {
    assert(checkEveryWay(falseFile("struct-encoding.orc"))(identity).rows.nonEmpty)
    assert(checkEveryWay(edited(_.footer.setNumberOfRows(7)))(identity).rows.size == 10)
  }
}
