package io.sluice.it.matrix

import org.apache.parquet.format.{LogicalType, NullType}

import io.sluice.it.{Answer, Outcome, ParquetFiles, SluiceSuite}

/** Types that only some Sparks have, and types that none has. */
class NewerTypesSuite extends SluiceSuite {
  test("CHAR and VARCHAR") {
    val path = write("select 'ab' c, array('cd') v")
    withConf("spark.sql.legacy.charVarcharAsString" -> true)(
      check(_.schema("c char(5), v array<varchar(3)>").load(path)))
    spark.sql("create table padded (c char(5), v varchar(3)) using parquet")
    try {
      spark.sql("insert into padded values ('ab', 'cd')")
      val location = spark.table("padded").inputFiles.head
      assert(check(_.load(location)).rows == Seq("{'ab   ','cd'}"))
    } finally spark.sql("drop table padded"): Unit
  }

  test("a column of the UNKNOWN type, as pyarrow writes one of nulls") {
    val path =
      ParquetFiles.write(newPath(), "optional int32 id; optional int32 v;", Seq(Seq[Any](1, null)))
    ParquetFiles.editFooter(dataFiles(path).head)(
      _.getSchema.get(2).setLogicalType(LogicalType.UNKNOWN(new NullType)): Unit)
    check(_.load(path))
    if (!sparkIsAtLeast("4.1")) checkRefusal(_.schema("v void").load(path))
    else {
      check(_.schema("v void, absent void").load(path))
      checkRefusal(_.schema("id void").load(path))
    }
  }

  test("INT64 nanoseconds and TIME fail only a query that reads them") {
    val fields =
      "optional int32 id; optional int64 ns (TIMESTAMP(NANOS,true)); optional int32 ms (TIME(MILLIS,true));"
    val path = ParquetFiles.write(newPath(), fields, Seq(Seq[Any](1, 1999L, 5)))
    assert(native(_.load(path).select("id")).rows == Seq("{1}"))
    assertMentions(
      refused(viaSluice(_.load(path).select("ns"))).messages,
      "column ns",
      "TIMESTAMP(NANOS)")
    assertMentions(refused(viaSluice(_.load(path).select("ms"))).messages, "column ms", "TIME")
    withConf("spark.sql.legacy.parquet.nanosAsLong" -> true)(
      assert(native(_.load(path).select("ns")).rows == Seq("{1999}")))
  }

  test("so does the TIME that Spark 4.1 knows but has not switched on") {
    val path = ParquetFiles.write(
      newPath(),
      "optional int32 id; optional int64 t (TIME(MICROS,false));",
      Seq(Seq[Any](1, 5L)))
    assert(native(_.load(path).select("id")).rows == Seq("{1}"))
    assertMentions(refused(viaSluice(_.load(path))).messages, "column t", "TIME")
  }

  /** Whatever Spark makes of a stored type, be it a refusal. */
  private def checkEach(stored: Seq[String], values: Seq[Any], read: Seq[String]) =
    for (field <- stored; dataType <- read) withClue(s"$field as $dataType") {
      val path = ParquetFiles.write(newPath(), s"optional $field;", (values :+ null).map(Seq(_)))
      val query: Query = _.schema(s"t $dataType").load(path)
      if (viaSpark(query).isInstanceOf[Answer]) check(query) else checkRefusal(query)
    }

  if (sparkIsAtLeast("4.1")) test("TIME, once it is switched on") {
    withConf("spark.sql.timeType.enabled" -> true) {
      val path = write(
        "select id, t, array(t, null) a, named_struct('t', t) s from (select id, make_time(int(id), 2, 3.456789) t from range(24))")
      checkEveryWay(path)(_.where("t > time'10:00:00'"))
      checkEach(
        Seq("int64 t (TIME(MICROS,false))", "int64 t (TIME(NANOS,true))", "int64 t"),
        Seq(0L, 86399999999L, 1234567L),
        Seq("time(6)", "time(2)"))
    }
  }

  if (sparkIsAtLeast("4.3")) test("nanosecond timestamps, once they are switched on") {
    withConf("spark.sql.timestampNanosTypes.enabled" -> true) {
      val types = Seq("timestamp_ltz(9)", "timestamp_ntz(7)", "timestamp_ltz(8)")
      checkEach(
        Seq(
          "int64 t (TIMESTAMP(NANOS,true))",
          "int64 t (TIMESTAMP(NANOS,false))",
          "int64 t (TIMESTAMP(MICROS,true))"),
        Seq(-1L, 999L, Long.MinValue, Long.MaxValue),
        types)
      val value = "cast(concat('1969-12-31 23:59:59.12345678', id) as timestamp_ntz(9))"
      checkEveryWay(write(s"select id, $value t, array($value, null) a from range(9)"))(
        _.where("id > 2 and t is not null"))
      // Years that 64 bits of nanoseconds do not reach.
      val far = spark.sql(
        "select cast(t as timestamp_ntz(9)) t from values '0001-01-01 00:00:00.000000001', '9999-12-31 23:59:59.999999999', null v(t)")
      val path = newPath()
      far.write.format("sluice").option("wideTimestamps", "t").save(path)
      assertSame(native(_.schema(far.schema).load(path)), answered(Outcome.of(far)))
    }
  }

  test("an unknown annotation reads as its physical type, FLOAT16 as float, and UUID as binary") {
    val answer = native(_.load(fixture("annotations")))
    assert(answer.schema == "struct<future_int:int,future_long:bigint,half:float,uuid:binary>")
    assert(
      answer.rows == Seq(
        "{-7,1099511627776,-2.5,'0123456789abcdef'}",
        "{7,-1,65504.0,'fedcba9876543210'}",
        "{null,null,null,null}"))
  }

  private def checkLeftToSpark(reason: String)(query: Query) = {
    assertMentions(refused(viaSluice(query)).messages, "SLUICE_UNSUPPORTED", reason)
    val answer = withConf("spark.sluice.fallback" -> "allow")(answered(viaSluice(query)))
    assertSame(answer, answered(viaSpark(query)))
  }

  if (sparkIsAtLeast("4.0")) {
    test("collated strings") {
      val path = write(
        "select c collate utf8_lcase c, array(c collate unicode) a from values ('a'), ('A'), ('b') v(c)")
      assert(check(_.load(path).where("c = 'a'")).rows.size == 2)
    }

    test("a filtered file that falls back keeps its collated strings and its VOID") {
      val path = ParquetFiles.writeNotNative(
        newPath(),
        "required int32 id; required binary t (UTF8);",
        Seq(Seq[Any](1, "a"), Seq[Any](2, "b")))
      val schema =
        "id int, t string collate utf8_lcase" + (if (sparkIsAtLeast("4.1")) ", v void" else "")
      val query: Query =
        _.schema(schema).load(path).where("id > 1")
      checkLeftToSpark("another file")(query)
    }

  }

  if (sparkIsAtLeast("4.1")) test("VOID, at any depth") {
    val path = write(
      "select id, null v, array(null, null) a, named_struct('v', null) s, map(id, null) m from range(5)")
    check(_.load(path))
  }
}
