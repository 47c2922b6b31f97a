package io.sluice.it.matrix

import org.apache.spark.sluice.StageCounters
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.{desc, expr}

import io.sluice.it.{Answer, Outcome, PlanShape, SluiceSuite}

/** Filters on expressions, partial aggregates and top-N in the scan, by takeover. */
class ReductionSuite extends SluiceSuite {
  private val Rows = 60000
  private val OneTask = "spark.sql.files.minPartitionNum" -> 1
  private val Ansi = "spark.sql.ansi.enabled" -> true

  private lazy val logs = write(
    s"""select id, int(id % 7) k, 1 / (id + 3) x, concat('User', id % 50) name, string(null) nothing,
       |  if(id % 1000 = 1, 'Ärger', 'Calm') mood, repeat(string(id), 3) body from range(0, $Rows, 1, 1)""".stripMargin,
    options = Map("parquet.block.row.count.limit" -> "10000", "parquet.block.size" -> "300000"))

  private def over(path: String, sql: String): DataFrame = {
    spark.read.format(fileFormat).load(path).createOrReplaceTempView("t")
    spark.sql(sql)
  }

  private def checked(sql: String, path: String = logs) = checkTakeover(over(path, sql))

  private def aggregated(sql: String, path: String = logs): Answer = {
    val answer = checked(sql, path)
    assert(answer.isAggregatedNatively, answer.plan)
    answer
  }

  private def checkFailure(sql: String, path: String = logs) =
    assert(
      refused(withTakeover(Outcome.of(over(path, sql)))) == refused(viaSpark(_ => over(path, sql))))

  test("a filter on expressions lets only its rows out of the scan") {
    for (condition <- Seq(
        "id % 100 = k",
        "lower(name) like 'user_7'",
        "x * id < (select min(x) + 0.9 from t)",
        "coalesce(nothing, name) = 'User3'")) {
      val answer = checked(s"select body from t where $condition")
      assert(answer.scannedRows == answer.rows.size && answer.rows.nonEmpty, condition)
    }
  }

  test("a condition that no kernel declines leaves Spark's Filter") {
    for (condition <- Seq(
        "name < body",
        "body not like '%1%2%3%'",
        "name like 'U%4%2' or mood >= name or k in (1, null)")) {
      assert(!checked(s"select id from t where $condition").hasFilter, condition)
      for (query <- Seq("count(*)", "max(id)"))
        check(_.load(logs).where(condition).selectExpr(query))
      checkTakeover(over(logs, s"select id from t where $condition order by x limit 3"))
    }
    assert(checked("select id from t where mood like '_rger'").hasFilter)
    withConf("spark.sluice.disable" -> "expressions")(
      assert(checked("select id from t where name < body").hasFilter))
  }

  test("rows that never reach Spark still count as the stage's input") {
    for (sql <- Seq(
        "select id from t where id % 100 = k",
        "select lower(mood), sum(x) from t group by 1",
        "select body from t where id % 2 = 0 order by id % 1000, id limit 5")) {
      val (_, counters) =
        StageCounters.during(spark.sparkContext)(withTakeover(over(logs, sql).collect()))
      assert(counters("internal.metrics.input.recordsRead") == Rows, sql)
    }
  }

  test("a conjunct guards the later ones, and not the earlier") {
    withConf(Ansi) {
      checked("select id from t where k <> 0 and id / k > 50000")
      aggregated("select sum(id div k) filter (where k > 0), max(if(k = 0, 0, id % k)) from t")
      checkFailure("select id from t where id / k > 50000 and k <> 0")
      checkFailure("select count(*) from t where id / k > 50000 and k <> 0")
      aggregated("select count(*) from t where if(k = 0, nothing, name) is not null and id / k > 9")
    }
  }

  test("no row of a plain aggregate reaches Spark, with or without AQE") {
    for (isAdaptive <- Seq(true, false)) withConf("spark.sql.adaptive.enabled" -> isAdaptive) {
      for (sql <- Seq(
          "select k, name, nothing, count(*), sum(x), avg(id), min(body) from t group by 1, 2, 3",
          "select count(*) from t",
          "select sum(id), avg(x), max(name) from t where id < 0",
          "select count(distinct name), sum(k) from t",
          "select distinct upper(name) from t",
          "select count(*) from t where id > (select avg(id) from t)"))
        assert(aggregated(sql).scannedRows == 0, sql)
    }
  }

  test("only the declined rows go to Catalyst, and doubles are still added in order") {
    assert(aggregated("select lower(mood), sum(x) from t group by 1").scannedRows == Rows / 1000)
  }

  test("declined rows keep their values of every type, with and without generated code") {
    val values = Seq(
      "tinyint(k - 3)",
      "smallint(-k)",
      "-k",
      "float(x)",
      "k > 2",
      "nothing",
      "cast(-id as decimal(9, 2))",
      "cast(-id as decimal(30, 2))")
    for (mode <- Seq("CODEGEN_ONLY", "NO_CODEGEN"))
      withConf("spark.sql.codegen.factoryMode" -> mode) {
        val sql = values
          .map(value => s"min($value)")
          .mkString("select lower(mood), ", ", ", " from t where id % 3 > 0 group by 1")
        assert(aggregated(sql).scannedRows == Rows / 1500)
      }
  }

  test("a run of declined batches goes to Catalyst whole, and in order") {
    val path = write(
      "select concat(if(id between 5000 and 15000, 'É', 'E'), id % 9) s, 1 / (id + 1) x, id from range(0, 200000, 1, 1)")
    val evaluated =
      aggregated("select lower(s), sum(x) from t where id % 10 > 0 group by 1", path).scannedRows
    assert(evaluated > 20000 && evaluated < 180000)
  }

  test("outside ANSI mode, integers wrap and a zero divisor gives NULL without Catalyst") {
    withConf("spark.sql.ansi.enabled" -> false) {
      val wrapped =
        s"bit_xor(id * ${Long.MaxValue - 9}), bit_xor(k * ${Int.MaxValue - 9}), min(${Int.MinValue} - k)"
      val divided = "sum(x / k), sum(id % k), sum(id div k), max(1.5 / k), sum(pmod(id, k))"
      assert(aggregated(s"select $wrapped, $divided from t").scannedRows == 0)
    }
  }

  test("a running sum overflows where Spark's does") {
    def rows(kind: String, values: String*) =
      write(
        s"select 1 k, cast(v as $kind) v from values ${values.map(v => s"('$v')").mkString(", ")} as t(v)")
    val longs = rows("bigint", Long.MaxValue.toString, "1", "-1")
    val decimals = rows("decimal(38,0)", "9" * 38, "9" * 38, "-" + "9" * 38)
    withConf(Ansi) {
      checkFailure("select sum(v) from t", longs)
      checkFailure("select sum(v) from t group by k", decimals)
      aggregated("select sum(v) from t", decimals)
    }
    withConf("spark.sql.ansi.enabled" -> false) {
      for (path <- Seq(longs, decimals); groups <- Seq("", "group by k");
        text <- Seq("", ", max(if(k = 1, 'a', 'b'))"))
        aggregated(s"select sum(v) $text from t $groups", path)
    }
  }

  test("a long decimal is rounded where Spark rounds it, when it changes its sign") {
    val path = write(
      s"select cast(concat('-', repeat('7', id)) as decimal(38,0)) d from range(30, 39, 1, 1)")
    aggregated("select abs(d), max(-d) from t group by 1", path)
  }

  test("an expression's error is not a corrupt file's") {
    withConf(Ansi, "spark.sql.files.ignoreCorruptFiles" -> true)(
      checkFailure("select sum(id / k) from t"))
  }

  test("groups that outgrow the budget are flushed, or passed on") {
    withConf("spark.sluice.memory" -> "1m") {
      aggregated(
        "select count(*), sum(n), max(m) from (select body, k, count(*) n, min(name) m from t group by 1, 2)")
      aggregated("select sum(n * n) from (select id % 20000, sum(id) n from t group by 1)")
    }
  }

  test("long strings that many rows share go to Catalyst in parts") {
    val path = write(
      "select repeat(if(id % 3 = 0, 'É', 'E'), if(id % 5 = 0, 2, 3000)) s, 1 / (id + 1) x from range(0, 3000, 1, 1)")
    aggregated("select lower(s), sum(x) from t group by 1", path)
  }

  test("a top-N returns few rows, and reads the best row groups first") {
    for (order <- Seq(
        "id desc",
        "id",
        "x",
        "body desc",
        "k desc, id",
        "id % 1000, id desc",
        "nothing, id")) {
      val answer = checked(
        s"select id, body from t where name <> 'User49' and id % 2 = 0 order by $order limit 5")
      if (!order.matches("(k|nothing).*")) assert(answer.scannedRows < 100, order)
    }
    assert(checked("select k from t order by k desc limit 5 offset 2").scannedRows < 1000)
    if (!isOrc) {
      val latest = withTakeover(check(_.load(logs).orderBy(desc("id")).limit(3)))
      assert(
        latest.metric("row groups skipped by top-N") > 0 && latest.metric("rows returned") == 3)
    }
  }

  test("a top-N does not count rows that a filter of Spark's drops") {
    checked("select id from t where reverse(name) = '1resU' order by id desc limit 5")
  }

  test("a top-N leaves every row to what numbers the rows") {
    withTakeover(
      check(
        _.load(logs)
          .selectExpr("id", "monotonically_increasing_id() n")
          .orderBy(desc("id"))
          .limit(3)))
  }

  test("an assertion sees the rows that a later condition or a top-N drops") {
    checkFailure("select id from t where assert_true(id <> 777) is null and id % 2 = 0")
    checkFailure("select id, if(id = 777, raise_error('no'), k) n from t order by id, n limit 5")
  }

  test("subqueries that Spark merges are constants, and those of other conditions are not sent") {
    val between = "id * 2 between (select min(k) from t) and (select max(k) from t)"
    assert(aggregated(s"select sum(id) from t where $between").scannedRows == 0)
    val other =
      "date'2020-01-01' + (select make_interval(0, 0, 0, max(k)) from t) > date_from_unix_date(k)"
    assert(checked(s"select id from t where $between and $other").scannedRows == 4)
  }

  test("columns that are each computed from the last several times are planned at once") {
    checkTakeover {
      val step = expr("if(id > 9, id - 1, id + 1)")
      val rows = (1 to 30).foldLeft(over(logs, "select id, k from t"))((rows, _) =>
        rows.withColumn("id", step))
      rows.groupBy("k").sum("id")
    }
  }

  test("each kind can be switched off") {
    def rowsWithout(kind: String, sql: String) =
      withConf("spark.sluice.disable" -> kind)(checked(sql).scannedRows)
    assert(rowsWithout("expressions", "select id from t where id % 100 = 0") == Rows)
    assert(rowsWithout("expressions", "select sum(id + 1) from t") == Rows)
    assert(rowsWithout("expressions", "select sum(id) from t group by x") == 0)
    assert(rowsWithout("aggregates", "select sum(id) from t") == Rows)
    assert(rowsWithout("topn", "select id from t order by id limit 1") == Rows)
  }

  test("equal aggregates share an exchange, and others do not") {
    def reused(second: String) = {
      val sides = Seq("sum(id + 1)", second).map(sum => s"(select k, $sum s from t group by k)")
      PlanShape.of(aggregated(sides.mkString(" union all ")).plan).reusedExchanges
    }
    withConf(OneTask)(assert(reused("sum(id + 1)") == 1 && reused("sum(id + 2)") == 0))
  }

  test("EXPLAIN shows what the scan does before it has run") {
    def explained(sql: String) =
      withConf("spark.sluice.enabled" -> true, "spark.sql.maxMetadataStringLength" -> 999) {
        over(logs, sql).queryExecution.executedPlan.toString
      }
    assertMentions(
      explained("select k, sum(x) from t group by k"),
      "SluiceAggregate(keys=[k#",
      "partial_sum(x#")
    assertMentions(
      explained("select * from t where length(name) = k order by x limit 3"),
      "filtering [",
      "length(name#",
      "top 3 by x#")
  }
}
