package io.sluice.it.matrix

import scala.util.Random

import org.apache.spark.sql.DataFrame

import io.sluice.it.{Outcome, PlanShape, SluiceSuite}

/** A scan aggregates by the keys of small broadcasts, and Spark's aggregate above them gives the same. */
class GroupsBelowJoinsSuite extends SluiceSuite {
  private val Seed = sys.env.get("SLUICE_SEED").fold(0L)(_.toLong)
  private val Queries = sys.env.get("SLUICE_QUERIES").fold(24)(_.toInt)
  private val Rows = 30000

  /** Day 7 has no values, and days from 20 on have no partner. Day 3 has two. */
  private lazy val paths = {
    def measure(value: String) = s"if(id % 24 = 7 or id % 11 = 0, null, $value)"
    val sales = newPath()
    for (half <- 0 to 1)
      write(
        s"""select if(id % 53 = 0, null, int(id % 24)) day, concat('s', pmod(hash(id), 4)) shop, id,
           |${measure("hash(id)")} n, ${measure("xxhash64(id)")} big, ${measure(
            "hash(id) / 7d")} real,
           |${measure("cast(hash(id) % 99999 / 7 as decimal(7, 2))")} price,
           |${measure("cast(xxhash64(id) / 7 as decimal(24, 3))")} wide,
           |if(id % 24 = 22, 0, 2) divisor from range($half, $Rows, 2, 1)""".stripMargin,
        sales)
    Map(
      "sales" -> sales,
      "days" -> write(
        "select if(id = 20, 3, id) d, id div 4 week, if(id = 5, null, id % 3) kind from range(0, 21, 1, 1)"),
      "shops" -> write("select concat('s', id) s, id % 2 region from range(0, 3, 1, 1)"))
  }

  private def over(sql: String): DataFrame = {
    paths.foreach { case (name, path) =>
      spark.read.format(fileFormat).load(path).createOrReplaceTempView(name)
    }
    spark.sql(sql)
  }

  private def checked(sql: String) = withClue(s"$sql\n")(checkTakeover(over(sql)))

  private def assertGrouped(sql: String) = {
    val answer = checked(sql)
    assert(answer.isAggregatedNatively && answer.scannedRows < Rows / 100, sql)
  }

  private def assertNotGrouped(sql: String) = assert(!checked(sql).isAggregatedNatively, sql)

  private def byWeek(functions: String) =
    s"select week, $functions from sales join days on day = d group by week"

  private val Exact = Seq(
    "count(*)",
    "count(real)",
    "sum(n)",
    "sum(price)",
    "sum(wide)",
    "avg(wide)",
    "sum(price * price)",
    "min(big)",
    "max(price)",
    "bit_xor(big)",
    "bool_or(n > 2147000000)",
    "sum(day)",
    "sum(case when kind = 1 then price end)",
    "sum(case when kind = 1 then price when week > day % 5 then price * 2 else 0 end)",
    "sum(if(kind = 0, 1, 0))",
    "avg(if(d = 7, wide, null))",
    "count(case when kind = 9 then n end)",
    "max(bigint(if(kind = 2, n, day)))",
    "count(*) filter (where kind = 2)",
    "count(*) filter (where price > 0)",
    "sum(wide) filter (where d = 7)")

  test("each function that ignores order gives Spark's result") {
    // With the lower limit, Spark generates no code for the aggregate.
    for (isAnsi <- Seq(true, false); mostFields <- Seq(100, 12))
      withConf("spark.sql.ansi.enabled" -> isAnsi, "spark.sql.codegen.maxFields" -> mostFields) {
        val functions = Exact.mkString(", ")
        assertGrouped(s"select d, $functions from sales join days on day = d group by d")
        assertGrouped(s"select $functions from days join sales on day = d")
      }
  }

  test("no rows give no group, and a count of zero") {
    val none = "from sales join days on day = d where week > day"
    assertGrouped(s"select week, count(*) $none group by week")
    assertGrouped(s"select count(*), sum(wide), min(n) $none")
  }

  test("random aggregates over joins and unions give Spark's rows") {
    val random = new Random(Seed)
    def oneOf(choices: String*) = choices(random.nextInt(choices.size))
    val others = "select day, shop, id, day, id, real, price, wide, 1 from sales where id % 3 = 0"
    for (_ <- 0 until Queries) {
      val sales = oneOf(
        "sales",
        "(select * from sales where n % 3 = 0)",
        s"(select * from sales union all $others)")
      val days = oneOf("on day = d", "on day = d and week < 3", "on day = d and kind < day")
      val (shops, group) = Seq(
        "" -> oneOf("week", "day", "kind + 0.5", "kind, d"),
        "join shops on shop = s" -> oneOf("region, week", "shop"),
        "semi join shops on shop = s" -> "week",
        "left join (select d e, week w from days where kind = 1) on day = e" -> "w",
        "anti join (select d e from days where kind = 1) on day = e" -> "week")(random.nextInt(5))
      val columns = group +: random.shuffle(Exact).take(random.nextInt(4))
      val sql =
        s"select ${columns.mkString(", ")} from $sales join days $days $shops group by $group"
      // Spark moves these joins into the union.
      val joinsBelowUnion = sales.contains("union") && shops.matches("(semi|anti).*")
      withConf("spark.sql.ansi.enabled" -> random.nextBoolean())(
        if (joinsBelowUnion) checked(sql) else assertGrouped(sql))
    }
  }

  test("what depends on the order of its rows stays above the join") {
    for (function <- Seq(
        "sum(real)",
        "avg(n)",
        "min(real)",
        "try_sum(big)",
        "sum(cast(wide as decimal(38, 3)))",
        "first(n)"))
      assertNotGrouped(byWeek(s"count(*), $function"))
  }

  test("a sum of longs is split only where it wraps around") {
    withConf("spark.sql.ansi.enabled" -> false)(assertGrouped(byWeek("sum(big)")))
    withConf("spark.sql.ansi.enabled" -> true) {
      assertNotGrouped(byWeek("sum(id)"))
      val sql = byWeek("sum(big)")
      assert(refused(withTakeover(Outcome.of(over(sql)))) == refused(viaSpark(_ => over(sql))))
    }
  }

  test("a value fails only for the rows that Spark computes it for") {
    withConf("spark.sql.ansi.enabled" -> true, "spark.sql.constraintPropagation.enabled" -> false) {
      val all = "(select id d, id % 2 week from range(24))"
      assertNotGrouped(
        s"select max(if(week = 1, n div divisor, null)) from sales join $all on day = d")
      assertNotGrouped(
        s"select max(q) from (select day, n div divisor q from sales) join $all on day = d and week < day % 2 * 2")
    }
  }

  test("a condition fails only where Spark evaluates it") {
    val texts =
      "(select id d, nullif(id % 2, 0) odd, if(id % 2 = 0, 'x', '12') text from range(20))"
    val parsed = "odd = 1 and to_number(text, '99')"
    val path = write(s"select * from $texts")
    checked(
      s"select count(*) filter (where $parsed > 1), count(*) filter (where $parsed > 2) from sales join $fileFormat.`$path` on day = d")
  }

  test("a date beyond all timestamps is not cast in a branch that is not taken") {
    val path = write(
      s"select id % 2 day, date_from_unix_date(if(id % 2 = 0, 2000000000, 1)) since, hash(id) x from range(0, $Rows, 1, 1)")
    checked(
      s"select max(if(week = 1, timestamp(since), null)) from $fileFormat.`$path` join (select id d, id % 2 week from range(2)) on day = d")
  }

  test("DISTINCT, subqueries, doubles as groups, and unions with repeated or constant keys") {
    assertGrouped(byWeek("count(distinct kind), sum(price)"))
    assertGrouped("select kind / 2d, sum(n) from sales join days on day = d group by 1")
    checked(byWeek("sum(if(kind = (select max(region) from shops), n, null))"))
    assertGrouped(
      "select a.week, b.kind, sum(n) from (select day, day other, n from sales union all select 3, day, n from sales) join days a on day = a.d join days b on other = b.d and b.d < 4 group by 1, 2")
  }

  test("the fields of a struct are values too") {
    val line = "if(id % 7 = 0, null, named_struct('n', hash(id), 'big', xxhash64(id)))"
    val path = write(s"select id % 24 day, $line line from range(0, $Rows, 1, 1)")
    assertGrouped(
      s"select week, sum(line.n), max(if(kind = 1, line.big, null)), count(line.n) from $fileFormat.`$path` join days on day = d group by week")
  }

  test("a CASE with many values, or a scan that no join filter reaches, stays as it is") {
    val branches = (1 to 9).map(n => s"when $n then price * $n").mkString(" ")
    assertNotGrouped(byWeek(s"sum(case week $branches end)"))
    withConf("spark.sql.ansi.enabled" -> true)(
      assertNotGrouped("select count(*) from sales join days on id = d where id * 2 > divisor"))
  }

  test("keys that no small broadcast bounds are not grouped by") {
    assertNotGrouped("select id % 5, count(*) from sales join days on day = d group by 1")
    assertNotGrouped(byWeek("sum(price * week)"))
    assertNotGrouped("select week, count(*) from sales left join days on day = d group by week")
    assertNotGrouped(s"select count(*) from sales join range($Rows) r on sales.id = r.id")
  }

  test("many keys are grouped by only under a GROUP BY") {
    val path = write("select id % 10001 k, xxhash64(id) x from range(0, 200000, 1, 1)")
    val joined = s"from $fileFormat.`$path` join range(10001) on k = id"
    withConf("spark.sql.files.minPartitionNum" -> 1) {
      assert(checked(s"select id % 2, max(x) $joined group by 1").isAggregatedNatively)
      assertNotGrouped(s"select max(x) $joined")
    }
  }

  test("rand() above the join meets every row") {
    assertNotGrouped("select count(*) from sales join days on day = d where rand(1) < 0.5")
  }

  test("a partition column is a key too, and partitions are still pruned by it") {
    val path = newPath()
    over("select * from sales").write.partitionBy("day").format(fileFormat).save(path)
    val sql =
      s"select week, sum(price) from $fileFormat.`$path` join days on day = d where kind = 1 group by week"
    val answer = checked(sql)
    val sparks = answered(viaSpark(_ => over(sql)))
    assert(answer.isAggregatedNatively && PlanShape.of(answer.plan) == PlanShape.of(sparks.plan))
    assert(PlanShape.of(answer.plan).pruningSubqueries > 0)
  }

  test("equal exchanges are still reused") {
    val weeks = s"(${byWeek("sum(price) total")})"
    val answer = checked(s"select * from $weeks a join $weeks b on a.week = b.week + 1")
    assert(answer.isAggregatedNatively && PlanShape.of(answer.plan).reusedExchanges > 0)
  }

  test("it can be switched off") {
    for (word <- Seq("joins", "aggregates"))
      withConf("spark.sluice.disable" -> word)(assertNotGrouped(byWeek("count(*)")))
  }
}
