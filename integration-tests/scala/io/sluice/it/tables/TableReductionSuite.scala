package io.sluice.it.tables

/** Deleted rows must count in no aggregate, and must not take a place in a top-N. */
class TableReductionSuite extends TableSuite {
  for ((format, namespace, properties) <- formatsWithVectors)
    test(s"expressions, aggregates and top-N over $format") {
      val table =
        create(
          namespace,
          s"(id bigint, s struct<name string>, p string) using $format partitioned by (p) ${clause(properties)}")
      sql(
        s"insert into $table select id, named_struct('name', concat('N', id % 9)), string(id % 2) from range(0, 9000, 1, 1)",
        s"delete from $table where id % 10 = 3 or id > 8990",
        s"alter table $table add column later int")
      val grouped = same(
        s"select p, lower(s.name), sum(id * 2), count(later) from $table where id % 4 < 3 group by 1, 2")
      assert(grouped.isAggregatedNatively && grouped.scannedRows == 0, grouped.plan)
      val filtered =
        same(s"select * from $table where coalesce(later, id) % 100 = 3 or id % 1000 = 0")
      assert(filtered.scannedRows == filtered.rows.size, filtered.plan)
      val latest = same(s"select * from $table order by id desc limit 3")
      assert(latest.scannedRows <= 6, latest.plan)
    }
}
