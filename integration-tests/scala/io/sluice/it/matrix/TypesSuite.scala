package io.sluice.it.matrix

import scala.collection.JavaConverters._

import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.util.GenericArrayData
import org.apache.spark.sql.types._

import io.sluice.it.{ParquetFiles, SluiceSuite}

@SQLUserDefinedType(udt = classOf[RouteType])
final case class Route(kind: Byte, stops: Seq[Double])

class RouteType extends UserDefinedType[Route] {
  override def sqlType: DataType = StructType.fromDDL("kind tinyint, stops array<double>")
  override def userClass: Class[Route] = classOf[Route]
  override def serialize(route: Route): Any =
    InternalRow(route.kind, new GenericArrayData(route.stops.toArray))
  override def deserialize(datum: Any): Route = {
    val row = datum.asInstanceOf[InternalRow]
    Route(row.getByte(0), row.getArray(1).toDoubleArray().toSeq)
  }
}

class TypesSuite extends SluiceSuite {
  test("strings hold any bytes") {
    for (dictionary <- Seq("true", "false")) {
      val path = write(
        "select cast(unhex(repeat(hex(id % 7 + 249), cast(id % 15 as int))) as string) s from range(300)",
        options = Map("parquet.enable.dictionary" -> dictionary))
      assert(check(_.load(path)).rows.exists(_.contains("\\ff")))
    }
  }

  test("unsigned integers") {
    val fields =
      "optional int32 a (UINT_8); optional int32 b (UINT_16); optional int32 c (UINT_32); optional int64 d (UINT_64);"
    val rows = Seq(
      Seq[Any](255, 65535, -1, -1L),
      Seq[Any](0, 1, Int.MinValue, Long.MinValue),
      Seq(null, null, null, null))
    for (dictionary <- Seq(true, false)) {
      val path = ParquetFiles.write(
        newPath(),
        fields,
        Seq.fill(50)(rows).flatten,
        _.withDictionaryEncoding(dictionary))
      assert(check(_.load(path)).rows.contains("{255,65535,4294967295,18446744073709551615}"))
    }
  }

  test("user-defined types, at the top and nested") {
    val route = new RouteType
    val schema = new StructType()
      .add("r", route)
      .add("rs", ArrayType(route))
      .add("s", new StructType().add("r", route))
    val rows = (0 until 40).map { n =>
      val value = if (n % 5 == 0) null else Route(n.toByte, Seq.tabulate(n % 4)(_ * 1.5))
      Row(value, Seq(value, value), Row(value))
    }
    val path = newPath()
    spark.createDataFrame(rows.asJava, schema).write.parquet(path)
    for (wholeStage <- Seq(true, false))
      withConf("spark.sql.codegen.wholeStage" -> wholeStage)(check(_.load(path)))
    assert(spark.read.format("sluice").load(path).collect().toSet == rows.toSet)
  }

  test("no columns at all") {
    val path = write(
      "select id, repeat('x', 100) s from range(10000)",
      options = Map("parquet.block.size" -> "4000"))
    assert(check(_.load(path).selectExpr("1 as one")).rows.size == 10000)
    assert(check(_.load(path).selectExpr("count(*)")).rows == Seq("{10000}"))
  }

  test("more than 100 leaves, flat and in one struct") {
    val columns = (1 to 130)
      .map(n => s"if(id % $n = 1, null, ${if (n % 2 == 0) "id" else "string(id)"}) c$n")
      .mkString(", ")
    for (select <- Seq(columns, s"struct($columns) s")) {
      val path = write(s"select $select from range(200)")
      check(_.load(path))
    }
  }

  test("sixty levels of nesting") {
    val nested =
      (1 to 20).foldLeft("id")((inner, n) => s"named_struct('s', array(map($n, $inner)))")
    val path = write(s"select $nested deep from range(5)")
    check(_.load(path))
  }

  test("a file with no rows") {
    val path = write("select id, array(id) a from range(0)")
    assert(check(_.load(path)).rows.isEmpty)
  }
}
