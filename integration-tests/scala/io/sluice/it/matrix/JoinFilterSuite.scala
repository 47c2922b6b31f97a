package io.sluice.it.matrix

import org.apache.spark.sluice.StageCounters
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.expressions.BloomFilterMightContain
import org.apache.spark.sql.execution.FilterExec
import org.apache.spark.sql.functions.{count, expr, lit}

import io.sluice.it.{Answer, Outcome, PlanShape, RefusingCostEvaluator, SluiceSuite}

/** A scan drops the rows that the other side of a join has no key for, and no others. */
class JoinFilterSuite extends SluiceSuite {
  private val Rows = 60000
  private val Shuffled = "spark.sql.autoBroadcastJoinThreshold" -> -1
  private val Ansi = "spark.sql.ansi.enabled" -> true

  private lazy val paths = Map(
    "items" -> write(
      s"select id, if(id % 101 = 0, null, id div 10) parent, int(id % 7) k, hash(id) x from range(0, $Rows, 1, 1)",
      options = Map("parquet.page.row.count.limit" -> "1000")),
    "orders" -> write(
      s"select id, int(id % 200) buyer, hash(id) x from range(0, ${Rows / 10}, 1, 1)"),
    "buyers" -> write("select id, id % 20 region from range(0, 200, 1, 1)"))

  private def over(sql: String): DataFrame = {
    paths.foreach { case (name, path) =>
      spark.read.format(fileFormat).load(path).createOrReplaceTempView(name)
    }
    spark.sql(sql)
  }

  private def checked(sql: String): Answer = withClue(sql)(checkTakeover(over(sql)))

  /** The items that have not reached Spark, at least. */
  private def saved(sql: String): Long = Rows + Rows / 10 + 200 - checked(sql).scannedRows

  private def assertFiltered(sql: String) = assert(saved(sql) > Rows / 2, sql)

  private def assertUnfiltered(sql: String) =
    assert(checked(sql).joinDrops.forall(!_._1.startsWith("parent ")), sql)

  private def assertReuses(sql: String) = {
    val sparks = PlanShape.of(answered(viaSpark(_ => over(sql))).plan).reusedExchanges
    assert(sparks > 0 && PlanShape.of(checked(sql).plan).reusedExchanges >= sparks, sql)
  }

  private val FewOrders = "(select * from orders where buyer = 3) o"

  test("a broadcast's keys filter its probe side, with and without AQE and generated code") {
    for (isAdaptive <- Seq(true, false); isGenerated <- Seq(true, false);
      kind <- Seq("inner", "semi"))
      withConf(
        "spark.sql.adaptive.enabled" -> isAdaptive,
        "spark.sql.codegen.wholeStage" -> isGenerated) {
        val answer = checked(
          s"select /*+ broadcast(o) */ i.* from items i $kind join $FewOrders on parent = o.id")
        assert(answer.scannedRows == answer.rows.size + Rows / 2000)
        assert(
          answer.joinDrops.map(_._1) == Seq("parent in keys(id)") && answer.joinDrops.head._2 > 0)
      }
  }

  test("a selective side filters the other across a shuffle, in either direction") {
    withConf(Shuffled) {
      for (kind <- Seq("inner", "semi", "anti", "left"); hint <- Seq("merge", "shuffle_hash"))
        assertFiltered(
          s"select /*+ $hint(i) */ o.x from $FewOrders $kind join items i on parent = o.id")
      assertFiltered(s"select o.x from items i right join $FewOrders on parent = o.id")
      assertFiltered(
        s"select x from $FewOrders where x > 0 or exists (select 1 from items where parent = o.id)")
      val upwards = checked(
        "select o.x from orders o join items i on parent = o.id where i.x between 0 and 9999999")
      assert(upwards.scannedRows < 500)
    }
  }

  test("keys pass along a chain of joins, through an aggregate and into a union") {
    withConf(Shuffled) {
      assertFiltered(
        "select i.x from items i join orders o on parent = o.id join buyers b on buyer = b.id where region = 1")
      for (result <- Seq("max(x)", "struct(max(x), min(k))", "max(struct(x, k)).k")) {
        val grouped = checked(
          s"select * from $FewOrders join (select parent, $result from items group by 1) on parent = o.id")
        assert(grouped.joinDrops.map(_._2).sum > Rows / 4, grouped.plan)
      }
      val both = "select parent, x from items where k < 3 union all select id, k from items"
      assert(checked(s"select * from ($both) join $FewOrders on parent = o.id").scannedRows < 1000)
    }
  }

  test("a scan does not wait for a large one that is likely to have all of a small one's keys") {
    def read(path: String) = spark.read.format(fileFormat).load(path)
    val sales = write("select int(id % 10) store, hash(id) x from range(0, 300000, 1, 1)")
    def awaitedWith(storeCount: Int) = {
      val stores = write(s"select int(id), string(hash(id)) name from range(0, $storeCount, 1, 1)")
      def query = {
        val gains = read(sales).where("x > 0").groupBy("store").max("x")
        val losses = read(sales).where("x < 0").groupBy("store").min("x")
        gains.join(losses, "store").join(read(stores).where("name > '1'"), expr("store = id"))
      }
      checkTakeover(query)
      val plan = withTakeover(query.queryExecution.executedPlan.toString)
      "SluiceWaitForKeys \\[(.*)]".r.findAllMatchIn(plan).map(_.group(1).split(", ").toSet).toSet
    }
    withConf("spark.sql.autoBroadcastJoinThreshold" -> "200k") {
      assert(awaitedWith(storeCount = 10) == Set(Set("id")))
      assert(awaitedWith(storeCount = 5000) == Set(Set("id"), Set("id", "store")))
    }
  }

  test("the groups that pass a HAVING filter the other side") {
    withConf(Shuffled) {
      val answer = checked(
        "select x from items where parent in (select id from orders group by id having max(x) > 2100000000)")
      assert(answer.scannedRows < 2000, answer.plan)
    }
  }

  test("a side that only says which keys exist gives each once") {
    for (threshold <- Seq("-1", "200k");
      condition <- Seq(
        "id in (select parent from items where k < 5)",
        "not exists (select 1 from items where parent = o.id * 2)",
        "id not in (select k from items where id % 3 = 0)",
        "id not in (select parent from items where parent > 9)"))
      withConf("spark.sql.autoBroadcastJoinThreshold" -> threshold) {
        val answer = checked(s"select x from orders o where $condition")
        assert(answer.isAggregatedNatively && answer.scannedRows <= Rows / 10, answer.plan)
      }
  }

  test("no row is dropped that a join keeps without a partner") {
    for (threshold <- Seq("-1", "10m"))
      withConf("spark.sql.autoBroadcastJoinThreshold" -> threshold) {
        for (kind <- Seq("left", "full", "anti"))
          assertUnfiltered(
            s"select count(*), sum(i.x) from items i $kind join $FewOrders on parent = o.id")
        assertUnfiltered(
          s"select count(*) from items where parent not in (select id from $FewOrders)")
        assertUnfiltered(
          s"select count(*) from $FewOrders where id not in (select parent from items where id > 50000)")
        assertUnfiltered(
          s"select count(*) from items join $FewOrders on parent <=> nullif(o.id, 3)")
      }
  }

  test("keys do not pass what depends on the other rows") {
    val between = Seq(
      "select * from items order by x limit 20000",
      "select parent, row_number() over (partition by k order by id) x from items",
      "select * from items tablesample (50 percent) repeatable (1)",
      "select parent, monotonically_increasing_id() x from items",
      "select /*+ repartition(3) */ * from items")
    for (threshold <- Seq("-1", "10m"); rows <- between)
      withConf("spark.sql.autoBroadcastJoinThreshold" -> threshold)(
        assertUnfiltered(s"select i.x from ($rows) i join $FewOrders on parent = o.id"))
    val observed = checkTakeover(
      over("select * from items")
        .observe("seen", count(lit(1)))
        .join(over(s"select id parent from $FewOrders"), "parent"))
    assert(observed.joinDrops.isEmpty)
  }

  test("an error in a row without a partner is still raised, and a part of a group raises none") {
    withConf(Shuffled, Ansi) {
      spark.udf.register("inverse", (n: Long) => 1 / n)
      for (value <- Seq(
          "1 div (id - 77)",
          "element_at(array(1), if(id = 77, 2, 1))",
          "inverse(id - 77)")) {
        val failing =
          s"select q from (select parent, $value q from items) join $FewOrders on parent = o.id"
        assert(
          refused(withTakeover(Outcome.of(over(failing)))) == refused(viaSpark(_ => over(failing))))
      }
      for (result <- Seq(
          "1 / count_if(k = 0)",
          "element_at(array(1, 2, 3, 4), int(count_if(k < 2)))"))
        assertUnfiltered(
          s"select * from (select parent, $result from items where id % 101 <> 0 and id < 100 group by 1) join $FewOrders on parent = o.id")
    }
  }

  test("a lookup that gives NULL for a bad index keeps no filter out") {
    withConf(Shuffled, Ansi) {
      for (value <- Seq("get(sequence(0, k), 3)", "try_element_at(sequence(0, k), 3)"))
        assertFiltered(
          s"select q from (select parent, $value q from items) join $FewOrders on parent = o.id")
    }
  }

  test("keys of each type find their rows") {
    val filtered = Seq(
      "tinyint(id - 100)",
      "smallint(-id)",
      "id * -46116860184273879",
      "date_add(date'1582-10-01', int(id))",
      "timestamp_seconds(id * 86400 - 99999)",
      "cast(timestamp_seconds(id) as timestamp_ntz)",
      "cast(id / 4 - 9 as decimal(7, 2))",
      "cast(id / 4 - 9 as decimal(18, 2))",
      "repeat(concat('é', id), int(id % 30))",
      "binary(string(id))")
    val others = Seq(
      "cast(id as decimal(30, 2))",
      "if(id = 0, -0.0D, if(id = 17, double('nan'), id))",
      "id < 100")
    val keys = (filtered ++ others).zipWithIndex.map { case (key, n) =>
      s"if(id = 34, null, $key) c$n"
    }.mkString(", ")
    withConf("spark.sql.parquet.datetimeRebaseModeInWrite" -> "CORRECTED") {
      val many = write(s"select $keys from (select id % 200 id from range(0, 20000, 1, 1))")
      val few = write(s"select id, $keys from range(0, 200, 17, 1)")
      for (n <- (filtered ++ others).indices)
        withConf("spark.sql.autoBroadcastJoinThreshold" -> Seq("-1", "10m")(n % 2)) {
          val (left, right) =
            (spark.read.format(fileFormat).load(many), spark.read.format(fileFormat).load(few))
          val answer =
            checkTakeover(left.join(right.where("id >= 0"), s"c$n").groupBy("id").count())
          assert((answer.scannedRows < 10000) == (n < filtered.size), n)
        }
    }
  }

  test("Spark's own bloom filter is probed in the scan, and drops what Spark's probe would") {
    val keys = Seq(
      "tinyint(id % 100)",
      "int(-id)",
      "id * 99999999977",
      "date_add(date'2000-01-01', int(id))",
      "cast(id / 4 as decimal(7, 2))",
      "repeat(string(id), int(id % 20))")
    val columns =
      keys.zipWithIndex.map { case (key, n) => s"if(id = 34, null, $key) c$n" }.mkString(", ")
    val (many, few) = (
      write(s"select $columns from range(0, 9000, 1, 1)"),
      write(s"select id, $columns from range(0, 900, 50, 1)"))
    for ((left, right) <- keys.indices.map(n => n -> n) :+ 1 -> 2; isAdaptive <- Seq(false, true)
      if !isAdaptive || left == 0)
      withConf(
        Shuffled,
        "spark.sql.adaptive.enabled" -> isAdaptive,
        "spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold" -> 1,
        // So small a filter passes many wrong keys, which only the same hashes agree on.
        "spark.sql.optimizer.runtime.bloomFilter.maxNumBits" -> 192,
        "spark.sql.optimizer.runtime.bloomFilter.expectedNumItems" -> 40) {
        def query = {
          val (probe, build) =
            (spark.read.format(fileFormat).load(many), spark.read.format(fileFormat).load(few))
          probe
            .join(build.where("id >= 0"), probe(s"c$left") === build(s"c$right"))
            .select(probe("c5"))
        }
        def passed(answer: Answer) = Outcome.collect(answer.plan) {
          case filter: FilterExec
              if filter.condition.exists(_.isInstanceOf[BloomFilterMightContain]) =>
            filter.metrics("numOutputRows").value
        }
        val ours = checkTakeover(query)
        assert(ours.joinDrops.exists(_._1 == s"c$left in keys(Spark's bloom filter)"), ours.plan)
        if (!isAdaptive) {
          val sparks = passed(answered(viaSpark(_ => query)))
          assert(passed(ours) == sparks && ours.scannedRows <= sparks.sum + 18, ours.plan)
        }
      }
  }

  test("pages without a key are skipped") {
    assume(!isOrc)
    val (_, counters) = StageCounters.during(spark.sparkContext)(withTakeover(
      over("select i.x from items i join orders o on parent = o.id where o.x between 0 and 2999999")
        .collect()))
    assert(counters("Sluice: pages skipped by page index") > 50)
  }

  test("keys that most rows have are not tested for long") {
    withConf(s"spark.sql.$fileFormat.columnarReaderBatchSize" -> 100) {
      val dropped = checked(
        "select /*+ broadcast(b) */ x from orders join buyers b on buyer = b.id where b.id <> 5").joinDrops
      assert(dropped.nonEmpty && dropped.map(_._2).sum < Rows / 10 / 200 / 2)
    }
  }

  test("equal exchanges are still reused, in a subquery too") {
    val totals = "(select parent, max(x) m from items group by 1)"
    for (sql <- Seq(
        s"select m from $totals join $FewOrders on parent = o.id union all select m from $totals join buyers b on parent = b.id where region = 1",
        s"select m from $totals join $FewOrders on parent = o.id where m > (select min(m) from $totals join $FewOrders on parent = o.id)"))
      withConf(Shuffled, "spark.sql.constraintPropagation.enabled" -> false)(assertReuses(sql))
  }

  test("a scan does not wait for good for an exchange that a subquery has run") {
    val some =
      "(select id parent from orders where buyer in (select id from buyers where region = 1))"
    val least = s"select /*+ broadcast(s) */ min(x) from items join $some s using (parent)"
    withConf("spark.sql.autoBroadcastJoinThreshold" -> "4k")(checked(
      s"select /*+ broadcast(s) */ count(*) from items i join orders o on i.x = o.x join $some s using (parent) where o.x > ($least)"))
  }

  private def acrossShuffle(orders: String) =
    s"select /*+ merge(b), broadcast(o) */ i.x from items i join buyers b on k = b.id join $orders on parent = o.id"

  test("a scan has a broadcast's keys even if AQE refuses every new plan") {
    withConf(Shuffled, RefusingCostEvaluator.Setting) {
      assertFiltered(acrossShuffle(FewOrders))
      assertFiltered(
        acrossShuffle("(select * from orders where buyer = (select max(id) from buyers)) o"))
    }
  }

  test("a subquery gets no such keys, so that it can share its exchanges") {
    withConf(Shuffled, RefusingCostEvaluator.Setting) {
      val rows = acrossShuffle(FewOrders)
      val sql = s"select max(x), (select min(x) from ($rows)) from ($rows)"
      assertReuses(sql)
      assertUnfiltered(sql)
    }
  }

  test("a broadcast that fails while a scan waits for it fails the query as in Spark") {
    withConf(Shuffled, RefusingCostEvaluator.Setting) {
      val sql = acrossShuffle(
        "(select * from orders where buyer = 3 and assert_true(id < 5000, 'too late') is null) o")
      assertMentions(refused(viaSpark(_ => over(sql))).messages, "too late")
      assertMentions(refused(withTakeover(Outcome.of(over(sql)))).messages, "too late")
    }
  }

  test("what depends on the partitions above a join is as in Spark") {
    withConf(Shuffled, "spark.sql.adaptive.coalescePartitions.minPartitionSize" -> "20k") {
      val joined = s"select i.x from items i join $FewOrders on parent = o.id"
      checked(s"select x, rand(1) from ($joined)")
      checked(s"select * from ($joined) tablesample (50 percent) repeatable (1)")
    }
  }

  test("it can be switched off, and EXPLAIN shows it") {
    val sql = s"select i.x from items i join $FewOrders on parent = o.id"
    withConf("spark.sluice.disable" -> "joins")(assertUnfiltered(sql))
    withConf(Shuffled, "spark.sql.maxMetadataStringLength" -> 999) {
      assertMentions(
        withTakeover(over(sql).queryExecution.executedPlan.toString),
        "SluiceWaitForKeys [id]")
      assertMentions(checked(sql).plan.toString, "SluiceJoinFilter [parent in keys(id)]")
    }
  }
}
