package io.sluice.it.matrix

import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec

import io.sluice.it.{Answer, Outcome, ParquetFiles, SluiceSuite}
import io.sluice.spark.takeover.FieldsExec

/** Nested fields that reach Spark as columns of their own. */
class FieldsSuite extends SluiceSuite {
  private val Inner =
    "if(id % 3 = 0, null, named_struct('n', id, 't', if(id % 4 = 0, null, string(id % 9))))"
  private val Item =
    s"if((id + i) % 5 = 0, null, named_struct('inner', $Inner, 'l', array(i, id), 'd', cast(i / 3 as decimal(25, 2))))"
  private lazy val path = write(
    s"""select id, if(id % 2 = 0, null, named_struct('inner', $Inner, 'm', map(id, 1), 'l', array($Inner))) s,
       |  if(id % 7 = 0, null, transform(array_repeat(0, int(id % 4)), (zero, i) -> $Item)) a
       |from range(9000)""".stripMargin)

  private def fieldsOf(answer: Answer) =
    Outcome.collect(answer.plan) { case node: FieldsExec => node.fields }.flatten

  for ((columns, fields) <- Seq(
      Seq("s.inner.n", "s.inner.t", "s.inner.n + 1") -> 2,
      Seq("s", "s.inner", "s.m", "s.l", "s.l.t") -> 4,
      Seq("id", "a.inner", "a.inner.n", "a.inner.t", "a.l", "a.d") -> 5,
      Seq("array_max(a.inner.n)", "get(a, 0).d", "transform(a, item -> item.inner.t)") -> 1))
    test(columns.mkString(", ")) {
      def query(files: DataFrame) = files.selectExpr(columns: _*)
      assert(fieldsOf(checkEveryWay(path)(query)).nonEmpty)
      assert(
        fieldsOf(checkTakeover(query(spark.read.format(fileFormat).load(path)))).size == fields)
    }

  test("they pass through a Filter that stays with Spark") {
    val answer = checkTakeover(
      spark.read
        .format(fileFormat)
        .load(path)
        .where("s is not null and nvl(hash(s.inner.n), 0) % 2 = 0 and size(a.d) > 0")
        .select("s.inner.t", "s.m"))
    assert(answer.hasFilter && answer.rows.nonEmpty && fieldsOf(answer).size == 2)
  }

  test("equal exchanges above them stay equal") {
    val answer = withConf("spark.sql.autoBroadcastJoinThreshold" -> -1)(checkTakeover {
      def side = spark.read.format(fileFormat).load(path).selectExpr("s.inner.n", "a.d")
      side.join(side, Seq("n"), "full")
    })
    assert(
      fieldsOf(answer).nonEmpty && Outcome
        .find(answer.plan)(_.isInstanceOf[ReusedExchangeExec])
        .nonEmpty)
  }

  test("a file that is left to Spark gives the same fields") {
    assume(!isOrc)
    val mixed = newPath()
    spark.read.parquet(path).write.parquet(mixed)
    dataFiles(mixed).foreach(ParquetFiles.makeNotNative)
    spark.read.parquet(path).write.mode("append").parquet(mixed)
    def query = spark.read
      .parquet(mixed)
      .select("id", "s.inner", "s.m", "a.inner.t", "a.d")
    withConf("spark.sluice.fallback" -> "allow", "spark.sql.files.minPartitionNum" -> 1) {
      val answer =
        assertSame(withTakeover(answered(Outcome.of(query))), answered(Outcome.of(query)))
      assert(answer.rows.size == 18000 && fieldsOf(answer).size == 4)
    }
  }
}
