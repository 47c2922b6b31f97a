package io.sluice.it.matrix

import org.apache.parquet.format.{LogicalType, NullType}

import io.sluice.it.{ParquetFiles, SluiceSuite}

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
    if (sparkIsAtLeast("4.1")) withConf("spark.sql.timeType.enabled" -> true) {
      checkLeftToSpark("the type time(6) is not native")(_.load(path))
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
      val path = ParquetFiles.write(
        newPath(),
        "required int32 id; required binary t (UTF8);",
        Seq(Seq[Any](1, "a"), Seq[Any](2, "b")),
        ParquetFiles.encrypted)
      val schema =
        "id int, t string collate utf8_lcase" + (if (sparkIsAtLeast("4.1")) ", v void" else "")
      val query: Query =
        _.options(ParquetFiles.cryptoFactory).schema(schema).load(path).where("id > 1")
      checkLeftToSpark("encrypted")(query)
    }

    val variants = """select id, v, array(v) a, named_struct('v', v) s from
      |(select id, if(id = 3, null, parse_json(concat('{"n": ', id, ', "t": "text"}'))) v from range(50))""".stripMargin

    test("unshredded variants") {
      val path = withConf("spark.sql.variant.writeShredding.enabled" -> false)(write(variants))
      check(_.load(path))
      check(_.load(path).selectExpr("variant_get(s.v, '$.n', 'int')", "v is null"))
    }

    test("shredded variants go to Spark, never to NULL") {
      withConf(
        "spark.sql.variant.writeShredding.enabled" -> true,
        "spark.sql.variant.allowReadingShredded" -> true,
        "spark.sql.variant.forceShreddingSchemaForTest" -> "n bigint") {
        val path = write(s"select id, v from ($variants)")
        checkLeftToSpark("shredded variants are not native (column v)")(_.load(path))
        check(_.load(path).select("id"))
      }
    }
  }

  if (sparkIsAtLeast("4.1")) test("VOID, at any depth") {
    val path = write(
      "select id, null v, array(null, null) a, named_struct('v', null) s, map(id, null) m from range(5)")
    check(_.load(path))
  }
}
