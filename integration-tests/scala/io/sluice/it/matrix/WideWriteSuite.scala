package io.sluice.it.matrix

import scala.collection.JavaConverters._

import org.apache.parquet.format.Type
import org.apache.spark.sql.types.BinaryType

import io.sluice.it.{KmsFromOptions, Outcome, ParquetFiles, SluiceSuite}

/** The option `wideTimestamps`. */
class WideWriteSuite extends SluiceSuite {
  private val Micros = Seq(0L, 1L, -1L, 255L, -62135596800000000L, 253402300799999999L)

  private def rows = spark.sql(
    s"""select id, named_struct('a', 1, 'n', array(t)) s, t a, timestamp_ntz'2020-01-01 00:00:00' + make_dt_interval(int(id)) `b.c`, t plain, int(id % 2) p
       |from (select id, timestamp_micros(get(array(${Micros.mkString(
        "L, ")}L), int(id % 7))) t from range(0, 700, 1, 1))""".stripMargin)

  private def save(columns: String, options: (String, String)*) = {
    val path = newPath()
    withConf("spark.sql.parquet.int96RebaseModeInWrite" -> "CORRECTED")(
      rows.write
        .format("sluice")
        .options(options.toMap)
        .option("wideTimestamps", columns)
        .partitionBy("p")
        .save(path))
    path
  }

  test("they read back equal, with and without dictionaries") {
    for (dictionaries <- Seq("true", "false"); version <- Seq("v1", "v2")) {
      val path = save(
        "A, b.c",
        "parquet.enable.dictionary" -> dictionaries,
        "parquet.writer.version" -> version)
      assertSame(native(_.load(path)), answered(Outcome.of(rows)))
      val condition = "a < timestamp_micros(1) or a = timestamp_micros(255)"
      assertSame(native(_.load(path).where(condition)), answered(Outcome.of(rows.where(condition))))
    }
  }

  test("the bytes and the footer are the specification's") {
    val path = save("a,b.c")
    val expected =
      Micros.map(micros => Outcome.render(ParquetFiles.fixedBytes(micros, 12).reverse, BinaryType))
    assert(
      native(_.schema("a binary").load(path).select("a").distinct()).rows == (expected :+ "null")
        .map(value => s"{$value}")
        .sorted)
    val footer = ParquetFiles.footer(dataFiles(path).head)
    val wide = footer.getSchema.asScala.filter(_.getType == Type.FIXED_LEN_BYTE_ARRAY)
    assert(
      wide.map(column =>
        (column.getName, column.getLogicalType.getTIMESTAMP.isIsAdjustedToUTC)) == Seq(
        "a" -> true,
        "b.c" -> false))
    assert(wide.forall(column =>
      column.getType_length == 12 && column.getLogicalType.getTIMESTAMP.getUnit.isSetMICROS && !column.isSetConverted_type))
    for (chunk <- footer.getRow_groups.get(0).getColumns.asScala
      if chunk.getMeta_data.getType == Type.FIXED_LEN_BYTE_ARRAY) {
      val statistics = chunk.getMeta_data.getStatistics
      assert(
        !(chunk.isSetColumn_index_offset || statistics.isSetMin || statistics.isSetMin_value || statistics.isSetMax || statistics.isSetMax_value))
    }
  }

  test("any other column is refused by name, and so are ORC and encryption") {
    for (name <- Seq("id", "s", "s.n", "p", "absent"))
      assertMentions(intercept[IllegalArgumentException](save(s"a,$name")).getMessage, s"'$name'")
    assertMentions(
      intercept[IllegalArgumentException](save("a", "fileFormat" -> "orc")).getMessage,
      "only for Parquet")
    assertMentions(
      intercept[IllegalArgumentException](save("a", KmsFromOptions.options().toSeq: _*)).getMessage,
      "encryption")
  }

  test("without the option, Spark reads what is written") {
    val path = save("")
    check(_.load(path))
  }
}
