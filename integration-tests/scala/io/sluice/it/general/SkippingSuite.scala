package io.sluice.it.general

import java.nio.ByteBuffer

import org.apache.parquet.format.{FileMetaData, Statistics}

import io.sluice.it.{Answer, Outcome, ParquetFiles, SluiceSuite}

class SkippingSuite extends SluiceSuite {
  private val Disable = "spark.sluice.disable"
  private val Micros = "spark.sql.parquet.outputTimestampType" -> "TIMESTAMP_MICROS"

  /** The method skips every row, and without it they are decoded. */
  private def checkOnlyBy(method: String, label: String)(query: Query) = {
    val answer = check(query)
    assert(
      answer.metric(s"row groups skipped by $label") == 1 && answer.metric("rows decoded") == 0)
    withConf(Disable -> method)(
      assert(assertSame(native(query), answer).metric("rows decoded") > 0))
  }

  /** Even numbers from 0 to 9998 in every type. */
  private def evens(options: (String, String)*) = withConf(Micros) {
    val columns = """n, int(n) i, double(n) f, string(n) t, date'2000-01-01' + int(n) d, timestamp_seconds(n) ts,
                    |cast(n as decimal(7, 2)) d32, cast(n as decimal(15, 2)) d64, cast(n as decimal(30, 2)) d128,
                    |named_struct('n', n) s""".stripMargin
    write(
      s"select $columns from (select id % 5000 * 2 n from range(20000))",
      options = options.toMap)
  }

  private val odd = Seq(
    "n = 4001",
    "i in (1, 4001)",
    "f = 4001",
    "t = '4001'",
    "d = date'2000-01-02'",
    "ts = timestamp_seconds(4001)",
    "d32 = 4001",
    "d64 = 4001",
    "d128 = 4001",
    "s.n = 4001",
    "n = 4001 or t = '4003'")

  test("statistics skip a row group") {
    val path = evens("parquet.enable.dictionary" -> "false")
    ParquetFiles.editFooter(dataFiles(path).head)(
      _.getRow_groups.get(0).getColumns.forEach(_.unsetColumn_index_offset()))
    for (condition <- Seq(
        "n > 9998",
        "s.n < 0",
        "f > 9998",
        "t like 'a%'",
        "d128 < 0",
        "ts is null",
        "not (d64 between 0 and 9998)")) {
      withClue(condition)(checkOnlyBy("statistics", "statistics")(_.load(path).where(condition)))
    }
  }

  test("a dictionary skips a row group, for an absent value inside its bounds") {
    // Version 1 has no dictionaries of fixed bytes.
    val path = evens("parquet.writer.version" -> "v2")
    for (condition <- odd :+ "t like '%1'")
      withClue(condition)(checkOnlyBy("dictionaries", "dictionary")(_.load(path).where(condition)))
  }

  private lazy val withBlooms =
    evens("parquet.enable.dictionary" -> "false", "parquet.bloom.filter.enabled" -> "true")

  test("a bloom filter skips a row group, for an absent value inside its bounds") {
    for (condition <- odd)
      withClue(condition)(
        checkOnlyBy("blooms", "bloom filter")(_.load(withBlooms).where(condition)))
    assert(check(_.load(withBlooms).where("n = 4001")).metric("bytes read natively") < 10000)
    assert(
      check(
        _.load(withBlooms).where(
          "d128 = 4000 and f = 4000 and t = '4000' and d32 = 4000")).rows.size == 4)
  }

  test("a page index skips pages") {
    val path = write(
      "select id * 2 n, named_struct('n', id * 2) s, array(id, id) a from range(20000)",
      options =
        Map("parquet.enable.dictionary" -> "false", "parquet.page.row.count.limit" -> "1000"))
    // Each lies between the last value of one page and the first of the next.
    for (condition <- Seq("n = 3999", "s.n = 3999"))
      checkOnlyBy("pages", "page index")(_.load(path).where(condition))
    val answer = check(_.load(path).where("n = 5000 or s.n between 30001 and 30005"))
    assert(
      answer.metric("rows decoded") == 2000 && answer.metric(
        "pages passed over in all columns") > 0)
  }

  test("with Spark's pushdown off no metadata is trusted, and the filter still holds") {
    withConf("spark.sql.parquet.filterPushdown" -> false) {
      assert(check(_.load(withBlooms).where("n > 9998")).metric("rows decoded") == 20000)
    }
  }

  test("a point lookup reads under 5% of a file by a sorted column, and 15% by an unsorted one") {
    val path = write(
      "select id, int(id * 7919 % 200000) shuffled, sha2(string(id), 256) heavy, array(id) a from range(200000)",
      options = Map("parquet.page.row.count.limit" -> "2000"))
    def share(condition: String) = {
      val answer = check(_.load(path).where(condition))
      assert(answer.rows.size == 1)
      answer.metric("bytes read natively").toDouble / dataFiles(path).head.length
    }
    assert(share("id = 123456") < 0.05)
    assert(share("shuffled = 123456") < 0.15)
  }

  test("96-bit timestamps: a stored 1,999 ns is found as 1 microsecond, with every method on") {
    def rows(file: String, condition: String): Answer =
      native(_.load(fixture(s"wide_timestamps_$file")).where(condition).select("row"))
    val found = rows("edges", "nanos = timestamp_micros(1)")
    assert(found.rows == Seq("{5}", "{6}"))
    assert(rows("edges", "nanos < timestamp_micros(-1)").rows == Seq("{0}"))
    assert(
      rows("edges", "nanos > timestamp_micros(1)").metric("row groups skipped by statistics") == 1)
    for (file <- Seq("plain", "dictionary"); unit <- Seq("millis", "micros", "nanos")) {
      assert(rows(file, s"timestamp_$unit = timestamp_seconds(-62135596800)").rows == Seq("{5}"))
      assert(rows(file, s"timestamp_$unit > timestamp_seconds(9223372036)").rows == Seq("{4}"))
      val byBloom = rows("plain", s"timestamp_$unit = timestamp_seconds(7)").metric(
        "row groups skipped by bloom filter")
      assert(byBloom == (if (unit == "nanos") 0 else 1))
    }
  }

  private def withStatistics(field: String, values: Seq[Any])(
      edit: (FileMetaData, Statistics) => Any) = {
    val path =
      ParquetFiles.write(newPath(), field, values.map(Seq(_)), _.withDictionaryEncoding(false))
    ParquetFiles.editFooter(dataFiles(path).head) { footer =>
      footer.getRow_groups.get(0).getColumns.forEach(_.unsetColumn_index_offset())
      edit(footer, ParquetFiles.chunks(footer).head.getStatistics): Unit
    }
    path
  }

  private def checkKeeps(path: String, rows: Int, conditions: String*) =
    for (condition <- conditions)
      withClue(condition)(assert(check(_.load(path).where(condition)).rows.size == rows))

  test("bounds that omit NaN") {
    def bytes(value: Double) = ByteBuffer.allocate(8).putDouble(value).array.reverse
    val path = withStatistics("optional double x;", Seq(1.0, Double.NaN, -2.0, -0.0, null)) {
      (footer, statistics) =>
        footer.setCreated_by("parquet-cpp-arrow version 15.0.0")
        statistics.setMin_value(bytes(-2)).setMax_value(bytes(1)).setMin(bytes(-2)).setMax(bytes(1))
    }
    checkKeeps(path, 1, "x > 2", "x = double('NaN')", "not (x <= 1)", "x = 0.0")
    checkKeeps(path, 3, "x <= 1")
    check(_.load(path).selectExpr("max(x)", "min(x)"))
  }

  test("an absent count of nulls") {
    val path = withStatistics("optional int32 x;", Seq[Any](1, null))((_, statistics) =>
      statistics.unsetNull_count())
    checkKeeps(path, 1, "x is null", "x is not null", "x = 1")
    check(_.load(path).selectExpr("count(x)"))
  }

  test("truncated bounds") {
    val path = withStatistics("optional binary x (UTF8);", Seq("apple", "pear")) {
      (_, statistics) =>
        statistics.setMin_value("ap".getBytes("UTF-8")).setMax_value("pf".getBytes("UTF-8"))
    }
    checkKeeps(path, 1, "x = 'apple'", "x like 'pea%'", "x > 'pe'")
    check(_.load(path).selectExpr("min(x)", "max(x)"))
  }

  test("old string statistics in signed order") {
    val path = withStatistics("optional binary x (UTF8);", Seq("a", "z", "é")) {
      (footer, statistics) =>
        footer.unsetColumn_orders()
        statistics.setMin("é".getBytes("UTF-8")).setMax("z".getBytes("UTF-8")).unsetMin_value()
    }
    checkKeeps(path, 1, "x = 'a'", "x > 'z'")
  }

  test("unsigned order, narrowed integers and INT96") {
    val unsigned = withStatistics("optional int32 x (UINT_32);", Seq(1, -1))((_, _) => ())
    checkKeeps(unsigned, 1, "x = 4294967295", "x < 2")
    assert(check(_.schema("x int").load(unsigned).where("x < 0")).rows.size == 1)
    val wide = withStatistics("optional int32 x;", Seq(257, 258))((_, _) => ())
    assert(check(_.schema("x tinyint").load(wide).where("x = 1")).rows.size == 1)
    val (early, late) =
      (ParquetFiles.int96(2440588, 86399999999000L), ParquetFiles.int96(2440600, 1000))
    val int96 = withStatistics("optional int96 x;", Seq(early, late))((_, statistics) =>
      statistics.setMin_value(late).setMax_value(late))
    checkKeeps(int96, 1, "x < timestamp_seconds(86400)")
  }

  test("a column named a.b beside a struct a") {
    val path = write("select 1 `a.b`, named_struct('b', 2) a")
    checkKeeps(path, 1, "`a.b` = 1", "a.b = 2")
  }

  test("rebased dates are found, whatever their stored bounds") {
    val path = withConf("spark.sql.parquet.datetimeRebaseModeInWrite" -> "LEGACY") {
      write(
        "select date'1000-01-01' + int(id) d from range(3)",
        options =
          Map("parquet.enable.dictionary" -> "false", "parquet.bloom.filter.enabled" -> "true"))
    }
    checkKeeps(path, 1, "d = date'1000-01-01'", "d < date'1000-01-02'", "d > date'1000-01-02'")
    assert(
      check(_.load(path).where("d > date'2000-01-01'"))
        .metric("row groups skipped by statistics") == 1)
    check(_.load(path).selectExpr("min(d)", "max(d)"))
  }

  if (sparkIsAtLeast("4.0"))
    test("a widened column is skipped by the stored values that convert to a match") {
      val widened = "i double, d32 decimal(12, 4), d timestamp_ntz, n decimal(22, 2)"
      for (condition <- Seq(
          "i = 4000.5",
          "i = 4001",
          "d32 = 4000.001",
          "d = timestamp_ntz'2000-01-01 01:00:00'",
          "n = 4001")) {
        withClue(condition)(
          checkOnlyBy("blooms", "bloom filter")(
            _.schema(widened).load(withBlooms).where(condition)))
      }
      assert(
        check(
          _.schema(widened)
            .load(withBlooms)
            .where("i = 4000 and d32 = 4000 and n = 4000")).rows.size == 4)
    }

  test("rows that Spark skips raise nothing") {
    val path = ParquetFiles.write(
      newPath(),
      "optional int32 id; optional int32 d (DATE); optional int64 big;",
      Seq(Seq[Any](1, -700000, 1L), Seq[Any](3, 5, 1L)))
    for (condition <- Seq("id > 5", "id = 2", "d > date'2000-01-01'")) {
      val query: Query = _.option("datetimeRebaseMode", "EXCEPTION")
        .schema("id bigint, d date, big int")
        .load(path)
        .where(condition)
      if (Outcome.of(query(spark.read)).isInstanceOf[Answer]) assert(native(query).rows.isEmpty)
      else assert(!condition.startsWith("d"))
    }
  }
}
