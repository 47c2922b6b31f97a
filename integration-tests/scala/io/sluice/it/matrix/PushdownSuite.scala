package io.sluice.it.matrix

import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec
import org.apache.spark.sql.functions.broadcast
import org.apache.spark.sql.types.{IntegerType, MetadataBuilder, StructType}

import io.sluice.it.{Answer, Outcome, ParquetFiles, SluiceSuite}

/** What leaves Spark's plan, and what the V2 scan has of the V1 scan's. */
class PushdownSuite extends SluiceSuite {
  private lazy val path = {
    val path = newPath()
    spark
      .sql("""select id, int(id % 10) k, if(id % 7 = 0, null, string(id % 100)) t, double(id) f, id % 2 = 0 even,
                |  cast(id % 1000 as decimal(4, 1)) small, cast(id as decimal(15, 2)) money, int(id % 4) p,
                |  if(id % 9 = 0, null, named_struct('a', id, 'heavy', sha2(string(id), 512))) s from range(20000)""".stripMargin)
      .coalesce(1)
      .write
      .partitionBy("p")
      .parquet(path)
    path
  }

  private def isAggregated(answer: Answer) = answer.plan.toString.contains("PushedAggregate")

  test("Spark drops its Filter, and a column that only the filter uses does not cross") {
    val long = (1 to 500).map(_ * 3).mkString(", ")
    for (condition <- Seq(
        "k > 3 and t != '5'",
        "t <=> null or not even",
        s"k in ($long, null)",
        "t like '1%' or t like '%2' or t like '%3%'",
        "s.a = 77 and p = 1",
        "s is null")) {
      val answer = check(_.load(path).where(condition).select("id"))
      assert(!answer.hasFilter && answer.scans.head.output.map(_.name) == Seq("id"), condition)
      assert(answer.metric("numOutputRows") == answer.rows.size)
    }
  }

  test(
    "a sibling that only the filter uses does not cross, and a null test reads the smallest leaf") {
    assert(
      check(
        _.load(path)
          .where("s.a = 77")
          .select("s.heavy")).scans.head.schema.catalogString == "struct<s:struct<heavy:string>>")
    assert(
      check(_.load(path).where("s is null").select("k")).metric("bytes read natively") < dataFiles(
        path).map(_.length).sum / 10)
  }

  test("what is not exact stays with Spark") {
    assert(check(_.load(path).where("k = 3 and id % 3 = 1").select("id")).hasFilter)
    val sampled = native(_.load(path).where("rand(1) < 0.5 and k < 5").select("id"))
    // Spark 4.3 hides rand() from a source, which therefore applies the rest first.
    val steps =
      if (sparkIsAtLeast("4.3")) Seq("k < 5", "rand(1) < 0.5") else Seq("rand(1) < 0.5 and k < 5")
    val sparks = viaSpark(reader => steps.foldLeft(reader.load(path))(_.where(_)).select("id"))
    assert(assertSame(sampled, answered(sparks)).hasFilter)
    withConf("spark.sluice.disable" -> "filters")(
      assert(check(_.load(path).where("k = 3").select("id")).hasFilter))
  }

  test("filters on a missing column and on a defaulted one") {
    val default = new MetadataBuilder().putString("EXISTS_DEFAULT", "42").build()
    val schema = StructType.fromDDL("id long, absent int").add("filled", IntegerType, true, default)
    for ((condition, rows) <- Seq(
        "absent is null" -> 20000,
        "absent = 1" -> 0,
        "filled = 42" -> 20000,
        "filled is null or id = 5" -> 1)) {
      assert(check(_.schema(schema).load(path).where(condition).select("id")).rows.size == rows)
    }
  }

  test("a filter that stays with Spark still skips row groups") {
    for (condition <- Seq(
        "id > 50000 and rand() < 0.9",
        "p = 1 and id > 50000 or p = 2 and id < 0")) {
      val answer = check(_.load(path).where(condition).select("id"))
      assert(answer.hasFilter && answer.metric("rows decoded") == 0)
    }
  }

  test("a chain of 600 ORs") {
    val chain = (1 to 600).map(n => s"id = ${n * 7}").mkString(" or ")
    val query: Query = _.load(path).where(chain).select("id")
    var answer: Option[Answer] = None
    // Spark's own rules recurse over the chain.
    val thread = new Thread(null, () => answer = Some(native(query)), "deep", 256L << 20)
    thread.start()
    thread.join()
    assert(answer.exists(answer => answer.rows.size == 600 && !answer.hasFilter))
  }

  test("Spark's reader is given no filter by which it would lose rows") {
    val root = newPath()
    withConf("spark.sql.parquet.outputTimestampType" -> "TIMESTAMP_MILLIS")(
      write("select 7 p, 0 x, timestamp_millis(1) ts", s"$root/p=1"))
    dataFiles(root).foreach(io.sluice.it.ParquetFiles.makeNotNative)
    for (condition <- Seq("p = 1 or x = 5", "ts < timestamp_micros(1500)"))
      withConf("spark.sluice.fallback" -> "allow") {
        assert(answered(viaSluice(_.load(root).where(condition))).rows.size == 1, condition)
      }
  }

  test("LIMIT stops reading early") {
    val answer = native(_.load(path).limit(5))
    assert(answer.rows.size == 5 && answer.metric("rows decoded") <= 10)
    assert(native(_.load(path).where("k = 4").limit(5)).rows.size == 5)
  }

  test("aggregates are pushed, with filters and groups") {
    val functions = Seq(
      "count(*)",
      "count(t)",
      "min(t)",
      "max(f)",
      "sum(id)",
      "sum(money)",
      "avg(k)",
      "avg(money)",
      "max(s.a)")
    for (groups <- Seq("", "group by k, t", "group by even, p", "group by id")) {
      val answer = check { reader =>
        reader.load(path).createOrReplaceTempView("t")
        spark.sql(s"select ${functions.mkString(", ")} from t where k != 3 $groups")
      }
      assert(isAggregated(answer) && !answer.hasFilter, groups)
    }
  }

  test("more groups than the table holds") {
    val many = write("select id % 70000 k, id from range(150000)")
    val answer = withConf("spark.sluice.memory" -> "4m") {
      check(_.load(many).groupBy("k").sum("id").selectExpr("bit_xor(xxhash64(*))"))
    }
    assert(isAggregated(answer) && answer.metric("rows returned") > 70000)
  }

  test("what cannot be exact is declined") {
    for (function <- Seq("sum(f)", "avg(id)", "avg(small)", "count(distinct k)")) {
      assert(
        !check(_.load(path).selectExpr(function)).plan.toString.contains("PushedAggregate: [sum"),
        function)
    }
    withConf("spark.sluice.disable" -> "aggregates")(
      assert(!isAggregated(check(_.load(path).selectExpr("count(*)")))))
  }

  test("counts and bounds come from footers only under Spark's aggregatePushdown") {
    def byFooter(query: Query) = native(query).metric("row groups answered by footer")
    val query: Query = _.load(path).selectExpr("count(*)", "count(t)", "min(id)", "max(money)")
    assert(byFooter(_.load(path).selectExpr("count(*)")) == 4 && byFooter(query) == 0)
    withConf("spark.sql.parquet.aggregatePushdown" -> true) {
      assert(check(query).metric("rows decoded") == 0 && byFooter(query) == 4)
      assert(byFooter(_.load(path).where("id >= 0").selectExpr("min(id)")) == 0)
    }
  }

  test("a sum of decimals that have more digits than their column declares") {
    def sum(digits: Int, rows: Int): Query = {
      val path = ParquetFiles.write(
        newPath(),
        s"optional int32 d (DECIMAL($digits,0));",
        Seq.fill(rows)(Seq(2000000000)))
      _.load(path).selectExpr("sum(d)")
    }
    for (query <- Seq(sum(1, 3), sum(1, 4096), sum(5, 3), sum(8, 4096)); isAnsi <- Seq(true, false))
      withConf("spark.sql.ansi.enabled" -> isAnsi)(assert(viaSluice(query) == viaSpark(query)))
    assertMentions(
      refused(viaSluice(sum(5, 4096))).messages,
      "SLUICE_UNREADABLE_COLUMN",
      "column d",
      "aggregates")
  }

  test("an aggregate of no rows, and of no files") {
    for (condition <- Seq("id < 0", "p = 99")) {
      val query: Query =
        _.load(path).where(condition).selectExpr("count(*)", "count(k)", "sum(k)", "max(t)")
      assert(
        assertSame(answered(viaSluice(query)), answered(viaSpark(query))).rows == Seq(
          "{0,0,null,null}"))
    }
  }

  for (ansi <- Seq(false, true)) test(s"sums overflow as Spark's do, with ANSI $ansi") {
    withConf("spark.sql.ansi.enabled" -> ansi) {
      assert(isAggregated(check(_.load(path).selectExpr("sum(small)"))))
      for (values <- Seq(
          s"${Long.MaxValue}L, 1L",
          s"${Long.MaxValue}L, 1L, -5L",
          s"${Long.MinValue}L, -1L, 5L")) {
        val file = write(s"select explode(array($values)) x")
        val query: Query = _.load(file).selectExpr("sum(x)")
        if (ansi) checkRefusal(query) else assert(isAggregated(check(query)))
        check(_.load(file).selectExpr("try_sum(x)"))
      }
    }
  }

  test("filters, limits and aggregates hold over native and fallback files") {
    val mixed =
      write("select id, string(id % 3) t, named_struct('a', id, 'b', -id) s from range(5000)")
    val rows = (5000L until 10000L).map(id => Seq[Any](id, (id % 3).toString, Seq(id, -id)))
    ParquetFiles.writeNotNative(
      mixed,
      "required int64 id; required binary t (UTF8); optional group s { optional int64 a; optional int64 b; }",
      rows)
    val load: Query = _.schema("id long, t string, s struct<a: long, b: long>")
      .load(mixed)
      .where("t = '1' and s.b < -10")
    withConf("spark.sluice.fallback" -> "allow") {
      for (query <- Seq[Query](
          load(_).select("s.a", "_metadata"),
          load(_).groupBy("t").agg("id" -> "sum", "s.a" -> "max", "t" -> "count"))) {
        val answer = assertSame(answered(viaSluice(query)), answered(viaSpark(query)))
        assert(
          !answer.hasFilter && answer.metric("splits read by Spark") == 1 && answer.metric(
            "splits read natively") == 1)
      }
      assert(answered(viaSluice(load(_).limit(3000))).rows.count(_.contains("'1'")) == 3000)
    }
  }

  test("a scan that falls back after it has claimed a filter still applies it") {
    withConf(
      "spark.sluice.fallback" -> "allow",
      "spark.sql.parquet.enableNestedColumnVectorizedReader" -> false) {
      val query: Query = _.load(path).where("k = 3 and s.a < 100").select("s.heavy", "p")
      assert(
        assertSame(answered(viaSluice(query)), answered(viaSpark(query)))
          .metric("splits read by Spark") == 4)
    }
  }

  for (adaptive <- Seq(false, true))
    test(s"a star join reads no more partitions than Spark does, with AQE $adaptive") {
      val dimension = write("select int(id) key, if(id = 2, 'wanted', 'other') name from range(4)")
      val query: Query = { reader =>
        val (facts, names) = (reader.load(path), reader.load(dimension))
        facts
          .join(broadcast(names.where("name = 'wanted'")), facts("p") === names("key"))
          .where("k < 5")
          .select("id")
      }
      withConf("spark.sql.adaptive.enabled" -> adaptive) {
        val sparks = answered(viaSpark(query))
        val sparksFiles = Outcome.collect(sparks.plan) {
          case scan: FileSourceScanExec if scan.relation.partitionSchema.nonEmpty =>
            scan.metrics("numFiles").value
        }
        val facts = assertSame(native(query), sparks).scans.filter(_.output.exists(_.name == "p"))
        assert(
          sparksFiles == Seq(1) && facts.map(_.metrics("splits read natively").value) == Seq(1))
      }
    }

  test("_metadata, with the row index of rows that survive a filter") {
    val file = write("select id from range(30000)", options = Map("parquet.block.size" -> "9000"))
    withConf("spark.sql.files.maxPartitionBytes" -> 50000) {
      check(_.load(file).where("id in (5, 20000, 29999)").select("id", "_metadata"))
      check(
        _.load(path)
          .where("k = 3 and _metadata.row_index < 50")
          .select("p", "_metadata.row_index", "_metadata.file_name"))
      check(_.load(file).select("_metadata.file_size").distinct())
    }
    val clash = write("select 7 _metadata")
    check(_.load(clash).select("_metadata"))
  }

  test("the size estimate is Spark's, less the partitions that are not read") {
    def size(format: String, condition: String) = spark.read
      .format(format)
      .load(path)
      .where(condition)
      .select("id")
      .queryExecution
      .optimizedPlan
      .stats
      .sizeInBytes
      .toDouble
    for ((condition, share) <- Seq("true" -> 1.0, "p = 1" -> 0.25))
      assert((size("sluice", condition) / size("parquet", "true") - share).abs < 0.02)
  }

  test("scans share an exchange only if everything pushed is equal") {
    def reuses(first: String, second: String) = {
      val answer = check { reader =>
        val table = reader.load(path)
        Seq(first, second).map(table.where(_).select("id").repartition(2)).reduce(_ union _)
      }
      Outcome.find(answer.plan)(_.isInstanceOf[ReusedExchangeExec]).nonEmpty
    }
    assert(reuses("k = 1", "k = 1") && !reuses("k = 1", "k = 2"))
    check { reader =>
      val table = reader.load(path)
      table.selectExpr("min(id)").union(table.selectExpr("max(id)"))
    }
    assert(native { reader =>
      val table = reader.load(path).select("id")
      table.limit(1).union(table.limit(2))
    }.rows.size == 3)
  }
}
