package io.sluice.it.general

import org.apache.spark.sql.functions.{broadcast, expr}

import io.sluice.it.SluiceSuite

/** Operators that keep rows for longer than a batch lives. */
class OperatorsSuite extends SluiceSuite {
  private lazy val path = {
    val sql = """select id, int(id % 50) k, sha2(string(id), 256) s, array(string(id), null) a,
                |  map(string(id % 5), named_struct('d', cast(id as decimal(30, 2)))) m from range(3000)""".stripMargin
    write(sql, write(sql))
  }

  private val queries = Seq[(String, Query)](
    "sort and limit" -> (_.load(path).orderBy("s").limit(8)),
    "aggregates of strings and arrays" -> (_.load(path)
      .groupBy("k")
      .agg(expr("max(s)"), expr("min(a)"), expr("sort_array(collect_list(s))"))),
    "a window" -> (_.load(path).selectExpr("m", "max(s) over (partition by k order by id)")),
    "a broadcast join" -> { reader =>
      val table = reader.load(path)
      table.select("s", "a").join(broadcast(table.select("s", "m")), "s")
    },
    "a union of different projections" -> { reader =>
      val table = reader.load(path)
      table.selectExpr("id").repartition(2).union(table.selectExpr("bigint(k)").repartition(2))
    })

  for ((name, query) <- queries) test(name) {
    withConf("spark.sql.parquet.columnarReaderBatchSize" -> 100)(check(query))
  }

  test("a limit stops early") { assert(native(_.load(path).limit(3)).rows.size == 3) }

  test("caching") {
    val cached = spark.read.format("sluice").load(path).cache()
    try assertSame(answered(viaSluice(_ => cached)), answered(viaSpark(_.load(path))))
    finally cached.unpersist(): Unit
  }
}
