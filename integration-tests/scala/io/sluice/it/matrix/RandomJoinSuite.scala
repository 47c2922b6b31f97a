package io.sluice.it.matrix

import scala.util.Random

import io.sluice.it.{RefusingCostEvaluator, SluiceSuite}

/** Random trees of joins give Spark's rows, and their scans drop some. */
class RandomJoinSuite extends SluiceSuite {
  private val Seed = sys.env.get("SLUICE_SEED").fold(0L)(_.toLong)
  private val Queries = sys.env.get("SLUICE_QUERIES").fold(16)(_.toInt)

  /** Each has an int, a bigint and a string key. All have NULLs, and the second is skewed. */
  private lazy val paths = Seq(30, 200, 900, 3000).map { rows =>
    def orNull(salt: Int, key: String) = s"if(pmod(hash(id, $salt), 13) = 0, null, $key)"
    def uniform(salt: Int) = s"pmod(hash(id, $rows, $salt), 1000)"
    val columns = Seq(
      orNull(1, s"int(${uniform(1)} - 300)") + " a",
      orNull(2, s"bigint(pow(${uniform(2)} / 1000, 2) * 900 - 300)") + " b",
      orNull(3, s"string(${uniform(3)})") + " s",
      s"${uniform(4)} v")
    val path = newPath()
    for (half <- 0 to 1)
      write(s"select ${columns.mkString(", ")} from range($half, $rows, 2, 1)", path)
    path
  }

  /** Every query that it makes has the tables' columns. */
  private final class Trees(random: Random) {
    private def oneOf[T](choices: T*) = choices(random.nextInt(choices.size))

    def tree(joins: Int): String = above(if (joins == 0)
      s"select * from t${random.nextInt(paths.size)} ${oneOf("", "where v < 100", "where v % 5 = 1", "where a > 400")}"
    else {
      val onLeft = random.nextInt(joins)
      joined(tree(onLeft), tree(joins - 1 - onLeft))
    })

    private def above(rows: String) = oneOf(
      Seq.fill(24)(rows) ++ Seq(
        s"select a, max(b) b, min(s) s, int(count(*)) v from ($rows) group by a",
        s"select b a, a b, s, v from (select a, int(b) b, s, v from ($rows))",
        s"select min(a) a, b, s, max(v) v from ($rows) group by b, s having max(v) > 500",
        s"select * from ($rows) union all select * from t1",
        s"select * from ($rows) order by v, a, b, s limit 150",
        s"select a, b, s, rank() over (partition by a order by v) v from ($rows)"): _*)

    private def joined(left: String, right: String) = {
      val (leftKey, rightKey) = oneOf("a" -> "a", "a" -> "b", "b" -> "a", "b" -> "b", "s" -> "s")
      val condition = s"l.$leftKey ${oneOf("=", "=", "=", "=", "=", "<=>")} r.$rightKey" + oneOf(
        "",
        "",
        " and l.v < r.v")
      val hint = oneOf("", "", "merge(r)", "shuffle_hash(l)", "broadcast(l)", "broadcast(r)")
      val select = if (hint.isEmpty) "select" else s"select /*+ $hint */"
      oneOf(
        "inner",
        "inner",
        "inner",
        "inner",
        "inner",
        "left",
        "right",
        "full",
        "semi",
        "anti",
        "exists",
        "not in") match {
        case "exists" =>
          s"select * from ($left) l where l.v < 50 or exists (select 1 from ($right) r where l.$leftKey = r.$rightKey)"
        case "not in" =>
          s"select * from ($left) l where $leftKey not in (select $rightKey from ($right) ${oneOf("", s"where $rightKey is not null")})"
        case kind @ ("semi" | "anti") =>
          s"$select l.* from ($left) l $kind join ($right) r on $condition"
        case kind =>
          val columns =
            Seq("a", "b", "s", "v").map(column => s"${oneOf("l", "r")}.$column").mkString(", ")
          s"$select $columns from ($left) l $kind join ($right) r on $condition"
      }
    }
  }

  for (isAdaptive <- Seq(true, false))
    test(s"random joins with AQE $isAdaptive")(checkRandomJoins(isAdaptive))

  test("random joins whose new plans AQE refuses") {
    withConf(RefusingCostEvaluator.Setting)(checkRandomJoins(isAdaptive = true))
  }

  private def checkRandomJoins(isAdaptive: Boolean) = {
    paths.zipWithIndex.foreach { case (path, n) =>
      spark.read.format(fileFormat).load(path).createOrReplaceTempView(s"t$n")
    }
    val random = new Random(Seed + isAdaptive.hashCode)
    val dropped = (0 until Queries).map { number =>
      val sql = s"select count(*), bit_xor(xxhash64(*)), sum(hash(*)) from (${new Trees(random)
          .tree(1 + random.nextInt(4))})"
      withConf(
        "spark.sql.adaptive.enabled" -> isAdaptive,
        "spark.sql.ansi.enabled" -> random.nextBoolean(),
        "spark.sql.autoBroadcastJoinThreshold" -> (if (isAdaptive)
                                                     Seq("-1", "3k", "10m")(number % 3)
                                                   else "10m"),
        s"spark.sql.$fileFormat.columnarReaderBatchSize" -> 128) {
        withClue(s"query $number: $sql\n")(checkTakeover(spark.sql(sql))).joinDrops.map(_._2).sum
      }
    }

    assert(dropped.count(_ > 0) >= Queries / 4, dropped)
  }
}
