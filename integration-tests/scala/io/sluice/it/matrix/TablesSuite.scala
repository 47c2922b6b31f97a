package io.sluice.it.matrix

import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec

import io.sluice.it.{Answer, Outcome, SluiceSuite}

/** Tables `USING sluice`, and `USING parquet` under takeover, against stock Parquet tables. */
class TablesSuite extends SluiceSuite {
  private val Rows =
    "select id, string(id % 7) t, named_struct('a', id) s, int(id % 3) p from range(100)"

  /** Runs the statements, and the last as a query, with `<using>` standing for each provider. */
  private def checkTables(statements: String*): Seq[Answer] = {
    def run(provider: String): Answer =
      try {
        val texts = statements.map(
          _.replace("<using>", s"using $provider")
            .replace("<location>", s"location '${newPath()}'"))
        texts.init.foreach(spark.sql(_))
        answered(Outcome.of(spark.sql(texts.last)))
      } finally Seq("a", "b").foreach(table => spark.sql(s"drop table if exists $table"))
    val stock = run("parquet")
    Seq(natively(run("sluice")), natively(withTakeover(run("parquet")))).map(assertSame(_, stock))
  }

  test("a managed table: INSERT, INSERT OVERWRITE and ADD COLUMNS") {
    checkTables(
      "create table a (id long, t string, s struct<a: long>, p int) <using>",
      s"insert into a $Rows",
      s"insert overwrite a $Rows where id > 50",
      "alter table a add columns (added date)",
      "insert into a values (1, 'x', null, 2, date'2020-01-01')",
      "select * from a where id < 60")
  }

  test("an external, partitioned table AS SELECT") {
    val answers = checkTables(
      s"create table a <using> partitioned by (p) <location> as $Rows",
      "insert overwrite a partition (p = 1) select 7, 'y', named_struct('a', 8L)",
      "select s.a, p from a where p > 0 and t != '3'")
    assert(answers.forall(!_.hasFilter))
  }

  test("bucketed tables join without a shuffle") {
    val create =
      (table: String) => s"create table $table <using> clustered by (id) into 2 buckets as $Rows"
    val answers = withConf("spark.sql.autoBroadcastJoinThreshold" -> -1) {
      checkTables(
        create("a"),
        create("b"),
        "select a.t, b.s from a join b on a.id = b.id where b.p = 1")
    }
    assert(answers.forall(answer =>
      Outcome.find(answer.plan)(_.isInstanceOf[ShuffleExchangeExec]).isEmpty))
  }

  test("column DEFAULTs") {
    withConf("spark.sql.defaultColumn.allowedProviders" -> "parquet,sluice") {
      val answers = checkTables(
        "create table a (id long) <using>",
        "insert into a values (1)",
        "alter table a add columns (n int default 42)",
        "insert into a values (2, null)",
        "select * from a where n = 42 or id = 2")
      assert(answers.head.rows == Seq("{1,42}", "{2,null}"))
    }
  }

  test("the writer makes ordinary Parquet in the codec asked for, which SQL can read by path") {
    val path = newPath()
    spark.sql(Rows).write.format("sluice").option("compression", "zstd").partitionBy("p").save(path)
    assert(dataFiles(path).forall(_.getName.endsWith(".zstd.parquet")))
    val answer =
      natively(answered(Outcome.of(spark.sql(s"select * from sluice.`$path` where t = '3'"))))
    assertSame(answer, answered(viaSpark(_.load(path).where("t = '3'"))))
  }

  test("without the extension a table still skips row groups, by the filters that arrive intact") {
    val path = withConf("spark.sql.parquet.datetimeRebaseModeInWrite" -> "CORRECTED")(
      write(s"select *, date'1582-10-12' d from ($Rows)"))
    def rowsScanned(condition: String) = {
      // The plan from before the extension's rule.
      val plan =
        spark.sql(s"select id from sluice.`$path` where $condition").queryExecution.sparkPlan
      val scan = plan.collectFirst { case scan: FileSourceScanExec => scan }.get
      natively(scan.executeColumnar().map(_.numRows).collect().sum)
    }
    assert(rowsScanned("t in ('8', '9') or s.a > 100") == 0)
    assert(rowsScanned("s.a > 10 and d > date'1582-10-10'") == 100)
  }
}
