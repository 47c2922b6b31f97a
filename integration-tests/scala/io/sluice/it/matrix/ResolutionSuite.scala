package io.sluice.it.matrix

import org.apache.spark.sql.functions.col
import org.apache.spark.sql.types.{BinaryType, StructType}

import io.sluice.it.{ParquetFiles, SluiceSuite}
import io.sluice.it.ParquetFiles.{Repeated, fixedBytes}

class ResolutionSuite extends SluiceSuite {
  private val CaseSensitive = "spark.sql.caseSensitive"

  test("files differ in order, case and fields, at every level") {
    val path = write("select 1 a, named_struct('x', 2, 'y', array(named_struct('p', 3, 'q', 4))) s")
    write("select named_struct('Y', array(named_struct('Q', 5)), 'X', 6) S, 7 b, 8 A", path)
    val query: Query =
      _.schema("a int, b int, s struct<x: int, y: array<struct<p: int, q: int>>>").load(path)
    assert(check(query).rows == Seq("{1,null,{2,[{3,4}]}}", "{8,7,{6,[{null,5}]}}"))
    withConf(CaseSensitive -> true)(
      assert(check(query).rows == Seq("{1,null,{2,[{3,4}]}}", "{null,7,null}")))
  }

  test("names fold as in Java, and are otherwise only text") {
    val path = write(
      "select 1 `É`, 2 `\u212a`, 3 `ΟΔΟΣ`, 4 `ſ`, 5 `İ`, 6 `a.b`, named_struct('b', 7) a, 8 `\"q\\ 😀`")
    val schema =
      "`é` int, k int, `οδος` int, s int, i int, `a.b` int, a struct<b: int>, `\"q\\ 😀` int"
    assert(check(_.schema(schema).load(path)).rows == Seq("{1,2,3,null,null,6,{7},8}"))
  }

  test("a supplied schema is made nullable, so its missing NOT NULL field is NULL") {
    val path = write("select 1 a")
    assert(check(_.schema("a int not null, b int not null").load(path)).rows == Seq("{1,null}"))
  }

  test(
    "where Spark keeps NOT NULL, in a stream's output, a missing field is an error that names it") {
    val (source, path) = (write("select 1 a"), newPath())
    val stream = spark.readStream
      .schema("a int")
      .parquet(source)
      .writeStream
      .option("checkpointLocation", newPath())
      .start(path)
    try stream.processAllAvailable()
    finally stream.stop()
    val refusal = checkRefusal(_.schema("a int, absent int not null").load(path))
    assertMentions(refusal.messages, "column absent", "Required column is missing", path)
  }

  test("an ambiguous name is Spark's error, and only when it is read") {
    val path = withConf(CaseSensitive -> true)(
      write("select 1 a, 2 A, 3 b, named_struct('x', 4, 'X', 5, 'y', 6) s"))
    for (schema <- Seq("a int", "s struct<x: int>")) {
      assertMentions(checkRefusal(_.schema(schema).load(path)).messages, "Found duplicate field(s)")
    }
    assert(check(
      _.schema("a int, b int, s struct<x: int, y: int>").load(path).select("b", "s.y")).rows == Seq(
      "{3,6}"))
    withConf(CaseSensitive -> true)(
      assert(check(_.schema("A int, a int").load(path)).rows == Seq("{2,1}")))
  }

  for (legacy <- Seq(false, true))
    test(s"a struct with none of the requested fields, legacy setting $legacy") {
      val value = "if(id = 0, null, named_struct('x', id, 'list', array(id, id)))"
      val path = write(
        s"select id, $value s, array($value, null) a, map(id, $value) m, named_struct('s', $value) o from range(2)")
      val none = "struct<z: int>"
      withConf("spark.sql.legacy.parquet.returnNullStructIfAllFieldsMissing" -> legacy) {
        val answer = check(
          _.schema(s"id long, s $none, a array<$none>, m map<long, $none>, o struct<s: $none>")
            .load(path))
        val keepsNulls = sparkIsAtLeast("4.1") && !legacy
        assert(
          answer.rows(1) == (if (keepsNulls) "{1,{null},[{null},null],[1]->[{null}],{{null}}}"
                             else "{1,null,null,[1]->[null],null}"))
      }
    }

  test("a field of the wrong kind fails as in Spark, and is skipped when Spark skips it") {
    val path = write("select 1 i, named_struct('x', 1) s, array(1) a, map(1, 1) m")
    val types = Seq("int", "struct<x: int>", "array<int>", "map<int, int>")
    for ((column, stored) <- Seq("i", "s", "a", "m").zip(types); requested <- types
      if requested != stored) {
      withClue(s"$stored as $requested: ") {
        val query: Query = _.schema(s"$column $requested").load(path)
        refused(viaSpark(query))
        assertMentions(refused(viaSluice(query)).messages, path)
        val skipping: Query = reader => query(reader.option("ignoreCorruptFiles", true))
        assert(viaSluice(skipping).getClass == viaSpark(skipping).getClass)
      }
    }
  }

  private def withWideDecimals(path: String = newPath()) = {
    val wide = "optional fixed_len_byte_array(21) wide (DECIMAL(50,2));"
    val value = fixedBytes(BigInt(10).pow(45), 21)
    ParquetFiles.write(
      path,
      s"required int32 id; $wide optional group s { optional int32 n; $wide } repeated group g { optional int32 n; $wide }",
      Seq(Seq[Any](1, value, Seq[Any](2, value), Repeated(Seq[Any](3, value)))))
  }

  test("a column with no Spark type does not disturb a query that does not read it") {
    val path = withWideDecimals()
    refused(viaSpark(_.load(path).select("id")))
    assert(native(_.load(path).selectExpr("id", "s.n", "g.n")).rows == Seq("{1,2,[3]}"))
    assert(native(_.load(path).selectExpr("count(*)")).rows == Seq("{1}"))
    check(_.schema("id int, s struct<n: int>").load(path))
  }

  test("it gets a marked placeholder, and a query that reads it fails with its name and a remedy") {
    val path = withWideDecimals()
    val field = spark.read.format("sluice").load(path).schema("wide")
    assert(
      field.dataType == BinaryType && field.metadata.getString(
        "sluice.placeholder") == "DECIMAL(50,2)")
    for ((selected, named) <- Seq("*" -> "wide", "s" -> "s.wide", "g.wide" -> "g.wide")) {
      val refusal =
        refused(viaSluice(_.option("ignoreCorruptFiles", true).load(path).select(selected)))
      assert(refusal.conditions == Seq("SLUICE_UNREADABLE_COLUMN"))
      assertMentions(refusal.messages, path, s"column $named:", "DECIMAL(50,2)", "supply a schema")
    }
    refused(
      viaSluice(
        _.load(path).where(col("wide").isNotNull && col("wide") =!= Array[Byte](1)).select("id")))
    check(_.schema("wide binary").load(path))
  }

  test("mergeSchema merges files that Spark cannot infer with those that it can") {
    val path = withWideDecimals(write("select 5 id, 'x' extra, cast(1 as decimal(10, 2)) wide"))
    write("select 6 id, cast(1 as decimal(10, 2)) wide, named_struct('m', 7) s", path)
    for (ignoreCorrupt <- Seq(false, true)) {
      val load: Query =
        _.option("mergeSchema", true).option("ignoreCorruptFiles", ignoreCorrupt).load(path)
      val answer = native(load(_).selectExpr("id", "extra", "s.n", "s.m"))
      assert(answer.rows == Seq("{1,null,2,null}", "{5,'x',null,null}", "{6,null,null,7}"))
      assertMentions(refused(viaSluice(load(_).select("wide"))).messages, "DECIMAL(50,2)")
    }
  }

  test("schemas that cannot be merged are Spark's error") {
    val path = write("select 'x' a", write("select 1 a"))
    checkRefusal(_.option("mergeSchema", true).load(path))
  }

  test("an empty directory needs a schema, as in Spark") {
    val path = newPath()
    assert(new java.io.File(path).mkdir())
    checkRefusal(_.load(path))
    assert(answered(viaSluice(_.schema(StructType.fromDDL("a int")).load(path))).rows.isEmpty)
  }
}
