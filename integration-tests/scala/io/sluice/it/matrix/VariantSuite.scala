package io.sluice.it.matrix

import scala.collection.JavaConverters._
import scala.util.Random

import org.apache.spark.sluice.StageCounters
import org.apache.spark.sql.{DataFrame, Encoders}
import org.apache.spark.sql.functions.{expr, monotonically_increasing_id}
import org.scalatest.{Outcome => TestOutcome}

import io.sluice.it._

class VariantSuite extends SluiceSuite {

  /** These are the defaults from Spark 4.1 on. */
  override def withFixture(test: NoArgTest): TestOutcome = {
    assume(sparkIsAtLeast("4.0"), "this Spark has no variants")
    val switches = Seq("pushVariantIntoScan", "allowReadingShredded", "writeShredding.enabled")
    withConf(switches.map(name => s"spark.sql.variant.$name" -> true): _*)(super.withFixture(test))
  }

  private def shreddedAs(schema: String)(sql: String, options: (String, String)*) =
    withConf("spark.sql.variant.forceShreddingSchemaForTest" -> schema)(
      write(sql, options = options.toMap))

  private def unshredded(sql: String) =
    withConf("spark.sql.variant.writeShredding.enabled" -> false)(write(sql))

  private lazy val documents = {
    val random = new RandomVariants(sys.env.getOrElse("SLUICE_SEED", "0").toLong)
    spark
      .createDataset((Seq.fill(600)(random.document()) :+ null).asJava)(Encoders.STRING)
      .coalesce(1)
      .select(monotonically_increasing_id().as("id"), expr("parse_json(value) v"))
      .createOrReplaceTempView("documents")
    "select * from documents"
  }

  private lazy val layouts = Map(
    "unshredded" -> unshredded(documents),
    "shredded" -> shreddedAs(RandomVariants.Shredding)(documents),
    "shredded as Spark chooses" -> write(s"$documents where string(v) like '{%'"))

  private def get(path: String, dataType: String, function: String = "try_variant_get") =
    s"""$function(v, "$path", '$dataType')"""

  private def agree(query: => DataFrame) = {
    val sparks = viaSpark(_ => query)
    (withTakeover(Outcome.of(query)), sparks) match {
      case (ours: Answer, sparks: Answer) => assertSame(ours, sparks)
      case (ours, _) => assert(ours == sparks)
    }
    sparks
  }

  for (layout <- Seq("unshredded", "shredded", "shredded as Spark chooses")) {
    def table = spark.read.parquet(layouts(layout))

    test(s"a whole variant has Spark's bytes: $layout") {
      checkEveryWay(layouts(layout))(identity)
      checkEveryWay(layouts(layout))(_.where("id % 7 = 3 or v is null"))
      withConf("spark.sql.parquet.columnarReaderBatchSize" -> 7)(checkTakeover(table))
    }

    test(s"every path as every type: $layout") {
      withConf(
        "spark.sql.session.timeZone" -> "Asia/Kolkata",
        "spark.sql.codegen.wholeStage" -> false) {
        for (dataType <- RandomVariants.Types)
          withClue(dataType)(
            checkTakeover(table.selectExpr("id" +: RandomVariants.Paths.map(get(_, dataType)): _*)))
      }
    }

    test(s"filters, aggregates and orders on fields: $layout") {
      val (n, i, s, c) =
        (get("$.n", "int"), get("$.i", "bigint"), get("$.s", "string"), get("$.c", "decimal(9,3)"))
      val point = get("$.p", "struct<x: int>")
      for (condition <- Seq(
          s"$n > 50",
          s"$n is null",
          s"$i in (127, 128, null)",
          s"not ($i in (127, null)) or id = 3",
          s"$i < 0 or $s like 'a%'",
          s"$s = '7' and id > 9",
          s"$c between 1 and 2",
          s"${get("$.i", "tinyint")} <=> 127",
          s"${get("$.i", "tinyint")} is null",
          s"${get("$.l[0].x", "int")} = 128",
          s"$point.x > 0",
          s"$point is not null",
          s"$n + id > 300"))
        withClue(condition)(checkTakeover(table.where(condition).selectExpr("id", s, "v")))
      assert(!checkTakeover(table.where(s"$n > 50").select("id")).hasFilter)
      table.createOrReplaceTempView("t")
      val grouped = checkTakeover(
        spark.sql(s"select $s, sum($n), max($c), count(*) from t where $n < 90 group by 1"))
      assert(grouped.isAggregatedNatively)
      // Only the rows that are left out have values that the strict casts fail on.
      val strict =
        Seq(get("$.i", "bigint", "variant_get"), s"${get("$.i", "variant", "variant_get")}::bigint")
      for (cast <- strict) {
        def guarded = spark.sql(s"select max(if($i is null, 0, $cast)) from t")
        // Spark 4.3 itself moves a strict cast into the scan.
        if (sparkIsAtLeast("4.3")) agree(guarded)
        else {
          assert(checkTakeover(guarded).isAggregatedNatively)
          checkTakeover(spark.sql(s"select min($cast) from t where hash($i) != hash(null)"))
        }
        refused(agree(spark.sql(s"select max($cast) from t")))
      }
      checkTakeover(spark.sql(s"select id, $n n from t order by n desc, id limit 5"))
    }

    test(s"a strict cast fails as in Spark: $layout") {
      val casts = Seq(
        "$.n" -> "tinyint",
        "$.i" -> "int",
        "$.t" -> "date",
        "$.p" -> "int",
        "$.m" -> "array<int>",
        "$.l" -> "array<struct<x: tinyint>>")
      val outcomes = casts.map { case (path, dataType) =>
        agree(table.selectExpr(get(path, dataType, "variant_get")))
      }
      assert(outcomes.head.isInstanceOf[Answer])
      outcomes.tail.foreach(outcome =>
        assert(refused(outcome).conditions.contains("INVALID_VARIANT_CAST")))
      withConf("spark.sluice.fallback" -> "allow")(
        refused(agree(table.selectExpr(get("$[", "int")))))
    }
  }

  test("scalars that JSON lacks") {
    val values = Seq(
      "date" -> "date'1500-01-01' + int(id) * 90000",
      "timestamp" -> "timestamp_micros(id * 1234567890123)",
      "timestamp_ntz" -> "timestamp_ntz'2020-01-01 01:02:03.456'",
      "float" -> "float(if(id = 1, 'NaN', id / 3))",
      "binary" -> "binary(repeat('x', int(id) * 40))",
      "tinyint" -> "tinyint(id)",
      "decimal(38,10)" -> "cast(id * 1e20 as decimal(38,10))",
      "decimal(5,2)" -> "cast(id as decimal(5,2))")
    val fields = values.zipWithIndex.map { case ((_, value), i) => s"'f$i', $value" }
    val rows = s"select to_variant_object(named_struct(${fields.mkString(", ")})) v from range(4)"
    val schema = values.zipWithIndex.map { case ((dataType, _), i) => s"f$i $dataType" }
    for (path <- Seq(unshredded(rows), shreddedAs(schema.mkString(", "))(rows))) {
      val casts =
        for (i <- values.indices; dataType <- RandomVariants.Types.take(14))
          yield get(s"$$.f$i", dataType)
      checkTakeover(spark.read.parquet(path).selectExpr("v" +: casts: _*))
    }
  }

  test("a filter's literal may be wider than the shredded decimal") {
    val path = shreddedAs("c decimal(5,2)")("""select parse_json('{"c": 1.25}') v""")
    val wide =
      spark.read.parquet(path).where(s"${get("$.c", "decimal(30,2)")} < 184467440737095516.16")
    assert(checkTakeover(wide).rows.size == 1)
  }

  test("inside structs, arrays and maps, and in a file that lacks the column") {
    val nested =
      s"select id, if(id % 5 = 0, null, named_struct('v', v, 'n', id)) s, if(id % 7 = 0, null, array(v, null, v)) a, map(id, named_struct('v', v)) m from ($documents)"
    // Spark shreds no variant in an array or a map.
    for (path <- Seq(unshredded(nested), write(nested))) {
      val schema = spark.read.parquet(path).schema
      checkEveryWay(path)(_.where("id % 3 = 1"))
      write("select -1L id", path)
      def table = spark.read.schema(schema).parquet(path)
      checkTakeover(
        table.selectExpr("id", "a[2]", "m", "try_variant_get(s.v, '$.p.x', 'int')", "s.v is null"))
      checkTakeover(table.where("try_variant_get(s.v, '$.n', 'int') < 30").selectExpr("s.n", "a"))
    }
  }

  test("shredded inside a list, as other writers can") {
    val element =
      "optional group element { required binary metadata; optional binary value; optional int64 typed_value; }"
    val (empty, seven) = (Array[Byte](1, 0, 0), Array[Byte](5, '7'))
    val elements =
      Seq[Any](Seq[Any](empty, null, 300L), null, Seq[Any](empty, seven, null)).map(Seq(_))
    val rows = (0 until 9).map(id =>
      Seq[Any](id, if (id == 4) null else Seq(ParquetFiles.Repeated(elements.take(id % 4): _*))))
    val path = ParquetFiles.write(
      newPath(),
      s"required int32 id; optional group a (LIST) { repeated group list { $element } }",
      rows)
    assert(
      native(
        _.schema("id int, a array<variant>")
          .load(path)
          .where("id > 2 and id < 7")
          .selectExpr("to_json(a)")).rows ==
        Seq("{'[300,null,\"7\"]'}", "{'[300,null]'}", "{'[300]'}", "{null}"))
  }

  test("one shredded field is read alone, and skips as a column does") {
    val rows =
      "select to_variant_object(named_struct('n', id, 'noise', uuid())) v from range(60000)"
    val path = shreddedAs("n bigint, noise string")(rows, "parquet.block.size" -> "200000")
    def counters(query: => DataFrame) = {
      checkTakeover(query)
      StageCounters.during(spark.sparkContext)(withTakeover(query.collect()))._2
    }
    val n = get("$.n", "int", "variant_get")
    for (selected <- Seq(n, s"sum($n)"))
      assert(
        counters(spark.read.parquet(path).selectExpr(selected))("Sluice: bytes read") < dataFiles(
          path).head.length / 4)
    assert(counters(spark.read.parquet(path).where(s"$n = 59000"))("Sluice: rows decoded") < 10000)
  }

  test("shredded variants are refused where Spark is told to refuse them") {
    val path = layouts("shredded")
    withConf(
      "spark.sql.variant.allowReadingShredded" -> false,
      "spark.sql.variant.pushVariantIntoScan" -> false,
      "spark.sluice.fallback" -> "allow") {
      refused(agree(spark.read.schema("v variant").parquet(path)))
    }
  }

  test("a mutated variant gives Spark's answer, if Spark has one") {
    val (random, originals) =
      (new Random(1), spark.sql(documents).where("v is not null").take(40).map(_.get(1)))
    val outcomes = for (variant <- originals.toSeq) yield {
      val parts = Seq("getValue", "getMetadata").map(
        variant.getClass.getMethod(_).invoke(variant).asInstanceOf[Array[Byte]].clone)
      val damaged = parts(random.nextInt(3) / 2)
      damaged(random.nextInt(damaged.length.min(30))) = random.nextInt(128).toByte
      val fields =
        "optional group v { optional binary value; required binary metadata; optional int32 typed_value; }"
      val path = ParquetFiles.write(newPath(), fields, Seq(Seq(parts)))
      def query = spark.read
        .schema("v variant")
        .parquet(path)
        .selectExpr("v", get("$.p", "string"), get("$.l[1].x", "int"))
      val sparks = viaSpark(_ => query)
      (withTakeover(Outcome.of(query)), sparks) match {
        case (ours: Answer, sparks: Answer) => assertSame(ours, sparks)
        case (ours, _: Answer) => answered(ours)
        case (ours, _) => assert(!refused(ours).messages.contains("SLUICE_"))
      }
      sparks.isInstanceOf[Answer]
    }
    assert(outcomes.toSet == Set(true, false))
  }
}
