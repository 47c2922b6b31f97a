package io.sluice.it.matrix

import org.apache.spark.sql.DataFrameReader

import io.sluice.it._

/** Random filters, aggregates and orders give Spark's rows or Spark's error, and the scan does the work. */
class RandomReductionSuite extends SluiceSuite {
  private val Seed = sys.env.get("SLUICE_SEED").fold(0L)(_.toLong)
  private val Queries = sys.env.get("SLUICE_QUERIES").fold(10)(_.toInt)
  private val Rows = 300

  private def table(hasEdges: Boolean) = {
    val path = newPath()
    withConf(Seq("datetime", "int96").map(kind =>
      s"spark.sql.parquet.${kind}RebaseModeInWrite" -> "CORRECTED"): _*) {
      for (partition <- Seq(2, 5))
        write(RandomExpressions.table(Rows + partition, hasEdges), s"$path/p=$partition")
    }
    (path, spark.read.format(fileFormat).load(path).schema.add("absent", "string"))
  }

  private lazy val tables = Seq(false, true).map(hasEdges => hasEdges -> table(hasEdges)).toMap

  /** Each has the query's text, and whether its answer shows that the scan has done its part. */
  private val kinds = Seq[(String, RandomExpressions => String, Answer => Boolean)](
    (
      "filters",
      random => {
        val conjuncts = Seq.fill(random.between(1, 3))(random.condition(random.between(1, 2)))
        s"select id, p from t where ${conjuncts.mkString(" and ")}"
      },
      answer => answer.scannedRows - answer.rows.size < Rows / 2),
    (
      "aggregates",
      random => {
        val keys = Seq.fill(random.between(0, 2))(random.any(random.between(0, 2)))
        val distinct =
          if (random.between(0, 7) == 0) Seq(s"count(distinct ${random.any(1)})") else Nil
        val columns = keys ++ Seq.fill(random.between(1, 3))(random.aggregate()) ++ distinct
        val filter = random.oneOf("", s"where ${random.condition(2)}")
        val groups =
          if (keys.isEmpty) "" else keys.indices.map(_ + 1).mkString("group by ", ", ", "")
        s"select ${columns.mkString(", ")} from t $filter $groups"
      },
      answer => answer.isAggregatedNatively && answer.scannedRows < Rows),
    (
      "orders",
      random => {
        val key = random.any(random.between(0, 2))
        val order = random.oneOf("asc", "desc") + random.oneOf("", " nulls first", " nulls last")
        val filter = random.oneOf("", s"where ${random.condition(1)}")
        s"select id, p, u from t $filter order by $key $order, id, p limit ${random.between(1, 9)}"
      },
      answer =>
        answer.plan.toString.matches("(?s).*top \\d+ by.*") && answer.scannedRows < 2 * Rows))

  for ((kind, query, isReduced) <- kinds; isAnsi <- Seq(false, true))
    test(s"$kind with ANSI mode $isAnsi") {
      val random = new RandomExpressions(Seed + (kind, isAnsi).toString.hashCode)
      val answers = (0 until Queries).flatMap { number =>
        // In ANSI mode few queries get past all the edges.
        val (path, schema) = tables(number % 3 == 0 || !isAnsi && number % 3 == 1)
        val sql = query(random)
        def run(reader: DataFrameReader) = {
          reader.schema(schema).load(path).createOrReplaceTempView("t")
          spark.sql(sql)
        }
        withConf(
          "spark.sql.ansi.enabled" -> isAnsi,
          "spark.sql.session.timeZone" -> random.oneOf(
            "UTC",
            "America/Los_Angeles",
            "America/Sao_Paulo",
            "Australia/Lord_Howe",
            "+05:45"),
          // One task reads both files, so that the first error is always the same. Skipping could hide it.
          "spark.sql.files.minPartitionNum" -> 1,
          s"spark.sql.$fileFormat.filterPushdown" -> false,
          "spark.sql.maxMetadataStringLength" -> 10000,
          "spark.sql.parquet.columnarReaderBatchSize" -> 128,
          "spark.sql.orc.columnarReaderBatchSize" -> 128) {
          val ours =
            if (number % 4 == 3) viaSluice(run)
            else withTakeover(Outcome.of(run(spark.read.format(fileFormat))))
          withClue(s"$sql\nin ${spark.conf.get("spark.sql.session.timeZone")}, query $number\n") {
            (ours, viaSpark(run)) match {
              case (ours: Answer, sparks: Answer) => Some(assertSame(ours, sparks))
              case (ours: Refusal, sparks: Refusal) =>
                assert(
                  ours == sparks && !ours.error
                    .isInstanceOf[org.apache.spark.sql.AnalysisException],
                  ours.messages)
                None
              case (ours, sparks) =>
                fail(s"Sluice: ${ours.toString.take(400)}\nSpark: ${sparks.toString.take(400)}")
            }
          }
        }
      }
      assert(
        2 * answers.count(isReduced) > answers.size,
        answers.filterNot(isReduced).take(2).map(_.plan).mkString("\n"))
    }
}
