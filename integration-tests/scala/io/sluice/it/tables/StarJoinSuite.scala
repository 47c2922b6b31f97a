package io.sluice.it.tables

import io.sluice.it.PlanShape

class StarJoinSuite extends TableSuite {
  for ((format, namespace) <- Seq("delta" -> "default", "iceberg" -> "ice.db"))
    test(s"a star join of $format tables keeps its partition pruning") {
      val events = create(namespace, s"(id bigint, day int) using $format partitioned by (day)")
      val days = create(namespace, s"(day int, week string) using $format")
      sql(
        s"insert into $events select id, id % 6 from range(0, 6000, 1, 1)",
        s"insert into $days select id, concat('w', id div 2) from range(0, 6, 1, 1)")
      val query =
        s"select /*+ broadcast(d) */ week, count(*) from $events join $days d using (day) where week = 'w0' group by 1"
      val sparks = PlanShape.of(own(spark.sql(query)).plan)
      assert(sparks.pruningSubqueries > 0)
      assert(PlanShape.of(same(query).plan) == sparks)
    }
}
