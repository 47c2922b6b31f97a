package io.sluice.it.tables

import org.apache.spark.sluice.StageCounters

/** A deleted row gives no key, and a rewrite of whole files keeps the rows that have no partner. */
class TableJoinSuite extends TableSuite {
  for ((format, namespace, vectors) <- formatsWithVectors) {
    def table(rows: String, properties: Seq[(String, Any)]) = {
      val name = create(namespace, s"(id bigint, v int) using $format ${clause(properties)}")
      sql(s"insert into $name select id, hash(id) from range(0, $rows, 1)")
      name
    }

    test(s"join filters over $format") {
      val (many, few) = (table("20000, 1", vectors), table("20000, 100", vectors))
      sql(s"delete from $many where id % 300 = 0", s"delete from $few where id % 700 = 0")
      for (threshold <- Seq("-1", "10m"))
        withConf("spark.sql.autoBroadcastJoinThreshold" -> threshold) {
          val answer = same(s"select * from $many m join $few f using (id) where f.v > 0")
          assert(answer.scannedRows < 400 && answer.joinDrops.nonEmpty, answer.plan)
        }
    }

    test(s"groups below a join count no deleted row of $format") {
      val (many, few) = (table("20000, 1", vectors), table("20, 1", vectors))
      sql(s"update $many set id = id % 24", s"delete from $many where v % 5 = 0")
      sql(s"delete from $few where id = 3")
      val answer =
        same(s"select f.v % 3, count(*), sum(m.v) from $many m join $few f using (id) group by 1")
      assert(answer.isAggregatedNatively && answer.scannedRows < 200, answer.plan)
    }

    if (format == "delta") test("a Delta table's keys are read ahead, without its deleted rows") {
      val (many, few) = (table("20000, 1", Nil), table("20000, 100", vectors))
      sql(s"update $few set v = id + 1", s"delete from $few where id % 700 = 0")
      sql(s"delete from $many where id % 300 = 1")
      withConf("spark.sql.autoBroadcastJoinThreshold" -> "100k") {
        val answer =
          same(s"select /*+ broadcast(m) */ * from $few f left join $many m on f.v = m.id")
        val (probes, partners) = (171, 114)
        assert(answer.scannedRows == probes + partners, answer.plan)
      }
    }

    test(s"a rewrite of $format files by a join loses no row") {
      val few = table("5000, 100", Nil)
      val (ours, sparks) = (table("5000, 1", Nil), table("5000, 1", Nil))
      def change(target: String) = for (threshold <- Seq("-1", "10m"))
        withConf("spark.sql.autoBroadcastJoinThreshold" -> threshold) {
          sql(s"""merge into $target t using (select * from $few where v > 0) f on t.id = f.id
                 |when matched and t.id % 300 = 0 then delete when matched then update set v = t.v div 2""".stripMargin)
        }
      val (_, counters) = StageCounters.during(spark.sparkContext)(withTakeover(change(ours)))
      val isFiltered = counters.exists { case (name, rows) =>
        name.startsWith("rows dropped by id in keys") && rows > 4000
      }
      // Delta numbers and counts the rows on their way to the join, so none may be dropped.
      assert(isFiltered == (format == "iceberg"), counters)
      change(sparks)
      assert(assertSame(own(spark.table(ours)), own(spark.table(sparks))).rows.size > 4900)
    }
  }
}
