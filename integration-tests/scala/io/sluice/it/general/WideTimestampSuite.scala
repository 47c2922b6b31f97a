package io.sluice.it.general

import io.sluice.it.SluiceSuite

/** TIMESTAMP on FIXED_LEN_BYTE_ARRAY(12). No Spark opens these files, so the values are literal. */
class WideTimestampSuite extends SluiceSuite {
  private val Reference = Seq(
    "1970-01-01 00:00:00",
    "1970-01-01 00:00:01",
    "1969-12-31 23:59:59",
    "2262-04-11 23:47:16",
    "9999-12-31 23:59:59",
    "0001-01-01 00:00:00")
  private val Units = Seq("millis", "micros", "nanos")

  private def column(file: String, expression: String, schema: String = ""): Seq[String] =
    withConf("spark.sql.session.timeZone" -> "UTC") {
      val load: Query = reader =>
        (if (schema.isEmpty) reader else reader.schema(s"row int, $schema")).load(fixture(file))
      native(load(_).selectExpr("row", s"string($expression)")).rows
        .map(_.drop(3).dropRight(1).replace("'", ""))
    }

  for (encoding <- Seq("plain", "dictionary", "delta", "split"))
    test(s"the reference values in every unit, $encoding") {
      for (unit <- Units; expression <- Seq(s"timestamp_$unit", s"s.$unit", s"list_$unit[0]")) {
        assert(column(s"wide_timestamps_$encoding", expression) == Reference :+ "null")
      }
    }

  test("they are inferred as timestamp or timestamp_ntz") {
    val schema = spark.read
      .format("sluice")
      .load(fixture("wide_timestamps_plain"))
      .select("timestamp_nanos", "s")
      .schema
    assert(
      schema.catalogString == "struct<timestamp_nanos:timestamp,s:struct<millis:timestamp_ntz,micros:timestamp_ntz,nanos:timestamp_ntz>>")
  }

  test("nanoseconds are floored, also before 1970") {
    // Stored: -1001, -1000, -1, 0, 999, 1000, 1999.
    assert(
      column("wide_timestamps_edges", "unix_micros(nanos)") == Seq(
        "-2",
        "-1",
        "-1",
        "0",
        "0",
        "1",
        "1"))
  }

  test("as bigint they give their own unit, and as binary their bytes") {
    assert(
      column("wide_timestamps_plain", "timestamp_millis", "timestamp_millis bigint")
        .slice(2, 6) == Seq("-1000", "9223372036000", "253402300799000", "-62135596800000"))
    assert(column("wide_timestamps_edges", "nanos", "nanos bigint").last == "1999")
    assert(
      column(
        "wide_timestamps_edges",
        "hex(nanos)",
        "nanos binary").head == "17FCFFFFFFFFFFFFFFFFFFFF")
  }

  test("a value that does not fit is an error with its row, the value and a remedy") {
    def failure(query: Query) =
      refused(viaSluice(reader => query(reader.option("ignoreCorruptFiles", true)))).messages
    val edges = fixture("wide_timestamps_edges")
    for (batchRows <- Seq(2, 4096))
      withConf("spark.sql.parquet.columnarReaderBatchSize" -> batchRows) {
        assertMentions(
          failure(_.load(edges).select("too_late")),
          edges,
          "column too_late",
          "row 5 holds 9223372036854775808 microseconds",
          "binary")
        assertMentions(
          failure(_.load(edges).select("too_early")),
          "column too_early.element",
          "row 4 holds -9223372036854776 milliseconds")
      }
    val asLong: Query = _.schema("timestamp_nanos bigint").load(fixture("wide_timestamps_plain"))
    assertMentions(failure(asLong), "row 4 holds 253402300799000000000 nanoseconds", "bigint")
  }
}
