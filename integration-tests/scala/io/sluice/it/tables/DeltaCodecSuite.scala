package io.sluice.it.tables

import java.io.File

import org.apache.parquet.format.CompressionCodec

import io.sluice.it.ParquetFiles
import io.sluice.spark.Sluice

class DeltaCodecSuite extends TableSuite {
  private val Setting = "spark.sql.parquet.compression.codec"

  private def tableWith(codec: Option[String]) =
    withConf("spark.databricks.delta.allowArbitraryProperties.enabled" -> true)(
      delta("id bigint, n int", codec.map("delta.parquet.compression.codec" -> _).toSeq: _*))

  /** Of the files that the statement adds. */
  private def codecs(table: String, statement: String) = {
    val before = spark.table(table).inputFiles
    sql(statement)
    val added = spark
      .table(table)
      .inputFiles
      .diff(before)
      .map(file => ParquetFiles.footer(new File(file.stripPrefix("file:"))))
    added.flatMap(ParquetFiles.chunks(_).map(_.getCodec)).toSet
  }

  test("append, MERGE and OPTIMIZE write the table's codec, and only inside the block") {
    val table = tableWith(Some("GZip"))
    val append = s"insert into $table select id, 0 from range(10)"
    val merge =
      s"merge into $table t using (select id from range(3)) r on t.id = r.id when matched then update set n = 1"
    Sluice.withDeltaCodec(spark, table) {
      for (statement <- Seq(append, merge, append, s"optimize $table"))
        assert(codecs(table, statement) == Set(CompressionCodec.GZIP), statement)
    }
    assert(
      !spark.conf.getAll.contains(Setting) && codecs(table, append) == Set(CompressionCodec.SNAPPY))
  }

  test(
    "zstd without the property, by name or by path, and the setting is restored after a failure") {
    val table = tableWith(None)
    val path = spark.sql(s"describe detail $table").select("location").head().getString(0)
    for (name <- Seq(table, path, s"delta.`$path`"))
      assert(
        Sluice.withDeltaCodec(spark, name)(
          codecs(table, s"insert into $table values (1, 1)")) == Set(CompressionCodec.ZSTD))
    withConf(Setting -> "none") {
      intercept[IllegalStateException](
        Sluice.withDeltaCodec(spark, table)(throw new IllegalStateException))
      assert(spark.conf.get(Setting) == "none")
    }
  }

  test("an unknown codec is refused with the known ones") {
    val error =
      intercept[IllegalArgumentException](Sluice.withDeltaCodec(spark, tableWith(Some("rar")))(()))
    assertMentions(error.getMessage, "'rar'", "snappy", "lz4_raw", "zstd")
  }
}
