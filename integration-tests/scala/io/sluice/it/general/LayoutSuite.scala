package io.sluice.it.general

import scala.collection.JavaConverters._

import org.apache.spark.sql.types._

import io.sluice.it.{ParquetFiles, RandomData, SluiceSuite}
import io.sluice.it.ParquetFiles.Repeated

/** The schemas of older writers, and field ids. */
class LayoutSuite extends SluiceSuite {
  private val pair = "required int32 x; optional binary y (UTF8);"
  private val pairs = Seq(Repeated(Seq[Any](1, "a"), Seq[Any](2, null)), Repeated())
  private val singles = Seq(Repeated(Seq(1), Seq(2)), Repeated())
  private def lists(entries: Seq[Repeated]) = entries.map(Seq(_)) :+ null

  private val layouts = Seq[(String, String, Seq[Any])](
    (
      "a two-level list of values",
      "optional group c (LIST) { repeated int32 element; }",
      lists(Seq(Repeated(1, 2), Repeated()))),
    (
      "a two-level list of structs",
      s"optional group c (LIST) { repeated group element { $pair } }",
      lists(pairs)),
    (
      "parquet-avro's list",
      "optional group c (LIST) { repeated group array { required int32 x; } }",
      lists(singles)),
    (
      "parquet-thrift's list",
      "optional group c (LIST) { repeated group c_tuple { required int32 x; } }",
      lists(singles)),
    (
      "Hive's list",
      "optional group c (LIST) { repeated group bag { optional int32 array_element; } }",
      lists(singles)),
    (
      "two-level lists of lists",
      "optional group c (LIST) { repeated group array (LIST) { repeated int32 array; } }",
      lists(Seq(Repeated(Seq(Repeated(1, 2)), Seq(Repeated())), Repeated()))),
    ("a bare repeated value", "repeated int32 c;", Seq(Repeated(1, 2), Repeated())),
    ("a bare repeated group", s"repeated group c { $pair }", pairs),
    (
      "bare repeated fields in an optional struct",
      "optional group c { repeated group g { repeated int32 n; } }",
      lists(Seq(Repeated(Seq(Repeated(1, 2)), Seq(Repeated())), Repeated()))),
    (
      "MAP_KEY_VALUE outside",
      s"optional group c (MAP_KEY_VALUE) { repeated group map { $pair } }",
      lists(pairs)),
    (
      "MAP_KEY_VALUE inside",
      s"optional group c (MAP) { repeated group map (MAP_KEY_VALUE) { $pair } }",
      lists(pairs)))

  for ((name, field, values) <- layouts) test(name) {
    val path = ParquetFiles.write(newPath(), field, (values ++ values).map(Seq(_)))
    val answer = check(_.load(path))
    // A column that Spark cannot infer makes the inference ours.
    val ours = ParquetFiles.write(
      newPath(),
      s"$field optional int64 t (TIME(NANOS,true));",
      (values ++ values).map(Seq(_, null)))
    assertSame(native(_.load(ours).select("c")), answer)
  }

  test("one field of a two-level list of structs") {
    val path = ParquetFiles.write(newPath(), layouts(1)._2, lists(pairs).map(Seq(_)))
    assert(native(_.load(path).select("c.x")).rows == Seq("{[1,2]}", "{[]}", "{null}"))
  }

  for (seed <- 1 to 4) test(s"writeLegacyFormat, seed $seed") {
    val random = new RandomData(seed * 104729L)
    val (schema, path) = (random.struct(depth = 3, fields = 8), newPath())
    withConf("spark.sql.parquet.writeLegacyFormat" -> true) {
      spark
        .createDataFrame(random.rows(schema, 200).asJava, schema)
        .write
        .options(random.writerOptions())
        .parquet(path)
    }
    check(_.load(path))
  }

  test("siblings of one name disturb only a query that reads them") {
    val path = ParquetFiles.write(
      newPath(),
      "optional int32 a; optional int32 z; optional int32 b;",
      Seq(Seq(1, 2, 3)))
    ParquetFiles.editFooter(dataFiles(path).head) { footer =>
      footer.getSchema.get(2).setName("a")
      ParquetFiles.chunks(footer)(1).setPath_in_schema(Seq("a").asJava): Unit
    }
    assert(check(_.schema("b int").load(path)).rows == Seq("{3}"))
    checkRefusal(_.schema("a int").load(path))
    checkRefusal(_.load(path))
    withConf("spark.sql.caseSensitive" -> true)(check(_.schema("a int, b int").load(path)))
  }

  private def withId(name: String, dataType: DataType, id: Long) = StructField(
    name,
    dataType,
    metadata = new MetadataBuilder().putLong("parquet.field.id", id).build())
  private def struct(fields: StructField*) = StructType(fields)
  private def byId[T](body: => T) = withConf("spark.sql.parquet.fieldId.read.enabled" -> true)(body)

  test("field ids bind at every level, and a field without one binds by name") {
    val fields =
      "optional int32 a = 1; optional int32 b = 2; optional int32 plain; repeated group g = 3 { optional int32 x = 4; optional int32 y = 5; }"
    val path = ParquetFiles.write(newPath(), fields, Seq(Seq[Any](1, 2, 3, Repeated(Seq(4, 5)))))
    val element = struct(withId("x", IntegerType, 5), withId("y", IntegerType, 99))
    val schema = struct(
      withId("a", IntegerType, 2),
      withId("b", IntegerType, 98),
      StructField("plain", IntegerType),
      withId("g", ArrayType(element), 3))
    assert(byId(check(_.schema(schema).load(path))).rows == Seq("{2,null,3,[{5,null}]}"))
    assert(check(_.schema(schema).load(path)).rows == Seq("{1,2,3,[{4,5}]}"))
    byId(check(_.schema(schema).load(path).select("g.x")))
    check(_.option("spark.sql.parquet.fieldId.read.enabled", true).schema(schema).load(path))
  }

  test("an id that two fields have is Spark's error") {
    val path =
      ParquetFiles.write(newPath(), "optional int32 a = 1; optional int32 b = 1;", Seq(Seq(1, 2)))
    assertMentions(
      byId(checkRefusal(_.schema(struct(withId("a", IntegerType, 1))).load(path))).messages,
      "[a, b]")
  }

  test("a file without ids is an error, unless ignoreMissing is set") {
    val path = ParquetFiles.write(newPath(), "optional int32 a;", Seq(Seq(1)))
    val query: Query = _.schema(struct(withId("a", IntegerType, 1))).load(path)
    assertMentions(byId(checkRefusal(query)).messages, "fieldId.read.ignoreMissing")
    withConf("spark.sql.parquet.fieldId.read.ignoreMissing" -> true)(
      assert(byId(check(query)).rows == Seq("{null}")))
  }
}
