package io.sluice.it.plans

import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.execution.exchange.Exchange
import org.apache.spark.sql.functions.{col, expr}

import io.sluice.harness.{Tpcds, Tpcgen, Tpch}
import io.sluice.it.{Answer, Outcome, PlanShape, SluiceSuite}

/** Every query, over partitioned facts: takeover gives Spark's answer, and keeps all that saves it work. */
abstract class TpcPlanSuite extends SluiceSuite {

  /** Makes a view of each table. */
  protected def createViews(): Unit

  private lazy val views: Unit = createViews()

  protected def view(name: String, rows: DataFrame, partitionColumn: Option[String]): Unit = {
    val path = newPath()
    partitionColumn
      .fold(rows.coalesce(1).write)(key => rows.repartition(col(key)).write.partitionBy(key))
      .parquet(path)
    spark.read.schema(rows.schema).parquet(path).createOrReplaceTempView(name)
  }

  protected def checkPlans(name: String)(query: => DataFrame): Unit =
    for (isAdaptive <- Seq(true, false)) test(s"$name with AQE $isAdaptive") {
      views
      // At this scale Spark would otherwise broadcast the facts too, and nothing would be left to prune.
      // Q90 also divides by zero.
      withConf(
        "spark.sql.ansi.enabled" -> false,
        "spark.sql.adaptive.enabled" -> isAdaptive,
        "spark.sql.autoBroadcastJoinThreshold" -> "1500k") {
        def sparks() = answered(Outcome.of(query))
        def ours() = natively(withTakeover(answered(Outcome.of(query))))
        // Under AQE, which stage ends first can change the plan of either.
        val tries = Iterator.continually {
          val right = sparks(); (assertSame(ours(), right), right)
        }
        val shapes =
          tries.map { case (a, b) => (shape(a), shape(b)) }.take(if (isAdaptive) 3 else 1)
        val lost = shapes.takeWhile(!savesAsMuch(_)).toVector
        assert(lost.size < (if (isAdaptive) 3 else 1), s"Sluice's and Spark's: $lost")
      }
    }

  private def shape(answer: Answer) =
    (
      PlanShape.of(answer.plan),
      Outcome.collectWithSubqueries(answer.plan) { case exchange: Exchange => exchange }.size)

  /** With smaller shuffles AQE can do without an exchange that it would have reused. */
  private def savesAsMuch(shapes: ((PlanShape, Int), (PlanShape, Int))) = {
    val ((ours, ourExchanges), (sparks, sparksExchanges)) = shapes
    (ours.reusedExchanges >= sparks.reusedExchanges || ourExchanges < sparksExchanges) &&
    ours.pruningSubqueries >= sparks.pruningSubqueries && ours.reusedSubqueries >= sparks.reusedSubqueries &&
    ours.filesRead <= sparks.filesRead
  }
}

class TpchPlanSuite extends TpcPlanSuite {
  private val Partitions = Map(
    "lineitem" -> "l_suppkey",
    "partsupp" -> "ps_suppkey",
    "customer" -> "c_nationkey",
    "orders" -> "o_orderpriority")

  override protected def createViews(): Unit = for (name <- Tpch.tableNames)
    view(name, Tpch.table(spark, name, scale = 0.01, parts = 2), Partitions.get(name))

  for (number <- 1 to 22) checkPlans(s"TPC-H Q$number")(Tpch.query(spark, number))
}

class TpcdsPlanSuite extends TpcPlanSuite {

  /** Facts are moved to every so many days, which makes few enough partitions to read quickly. */
  private val DaysPerPartition = 45

  override protected def createViews(): Unit = {
    val generated = newPath()
    Tpcgen.write("tpcds", scale = 0.05, generated)
    for (name <- Tpcds.tableNames) {
      val (rows, key) = (Tpcds.table(spark, generated, name), Tpcds.PartitionColumns.get(name))
      view(
        name,
        key.fold(rows)(key => rows.withColumn(key, expr(s"$key - $key % $DaysPerPartition"))),
        key)
    }
  }

  for (name <- Tpcds.queryNames) checkPlans(s"TPC-DS $name")(spark.sql(Tpcds.query(name)))
}
