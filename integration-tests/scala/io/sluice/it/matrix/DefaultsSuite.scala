package io.sluice.it.matrix

import org.apache.spark.sql.types.{DataType, MetadataBuilder, StructType}

import io.sluice.it.SluiceSuite

class DefaultsSuite extends SluiceSuite {
  private def withDefault(schema: StructType, name: String, dataType: String, sql: String) = {
    val metadata =
      new MetadataBuilder().putString("EXISTS_DEFAULT", sql).putString("CURRENT_DEFAULT", sql)
    schema.add(name, DataType.fromDDL(dataType), nullable = true, metadata.build())
  }

  private def schemaOf(defaults: Seq[(String, String)]) =
    defaults.zipWithIndex.foldLeft(StructType.fromDDL("id long")) {
      case (schema, ((dataType, sql), n)) => withDefault(schema, s"c$n", dataType, sql)
    }

  private lazy val path = write("select id from range(5000)")

  test("a column that a file lacks takes its default") {
    val schema = schemaOf(
      Seq(
        "boolean" -> "true",
        "tinyint" -> "-1",
        "smallint" -> "300",
        "int" -> "-2147483648",
        "bigint" -> "9223372036854775807",
        "float" -> "float('NaN')",
        "double" -> "-0.1",
        "decimal(5,2)" -> "1.5",
        "decimal(18,0)" -> "-7",
        "string" -> "'longer than twelve: \"é\"'",
        "date" -> "date'1500-01-01'",
        "timestamp" -> "timestamp'2020-01-01 01:02:03.456'",
        "int" -> "null"))
    assertMentions(check(_.schema(schema).load(path)).rows.head, "{0,true,-1,300,")
    check(_.schema(schema).load(path).select("c9"))
  }

  test("nested defaults") {
    val schema = schemaOf(
      Seq(
        "array<int>" -> "array(1, 2)",
        "struct<a: int, b: string>" -> "named_struct('a', 1, 'b', 'x')"))
    val answer = native(_.schema(schema).load(path))
    assert(answer.rows.head == "{0,[1,2],{1,'x'}}")
    if (sparkIsAtLeast("4.0")) {
      assertSame(answer, answered(viaSpark(_.schema(schema).load(path))))
      check(_.schema(schema).load(path).select("c1.b"))
    }
  }

  // Spark's vectorized reader fails on the decimal and the binary, and repeats the map's entry for each row.
  test("defaults that Spark cannot fill") {
    val digits = "-1234567890123456789012345678901234567.8"
    val schema = schemaOf(
      Seq("decimal(38,1)" -> digits, "map<string, int>" -> "map('k', 1)", "binary" -> "x'00ff'"))
    assert(native(_.schema(schema).load(path)).rows.head == s"{0,$digits,['k']->[1],'\\00\\ff'}")
  }

  test("a stored NULL stays NULL") {
    val mixed = write("select 1L id", write("select 2L id, int(null) c0"))
    assert(
      check(_.schema(schemaOf(Seq("int" -> "42"))).load(mixed)).rows == Seq("{1,42}", "{2,null}"))
  }
}
