package io.sluice.it.general

import io.sluice.harness.Tpch
import io.sluice.it.SluiceSuite

/** The 22 queries at scale 0.01, through takeover. */
class TpchSuite extends SluiceSuite {
  private lazy val tables: Unit = Tpch.tableNames.foreach { name =>
    val path = newPath()
    Tpch.table(spark, name, scale = 0.01, parts = 2).write.parquet(path)
    spark.read.parquet(path).createOrReplaceTempView(name)
  }

  for (number <- 1 to 22) test(s"Q$number") {
    tables
    assert(checkTakeover(Tpch.query(spark, number)).rows.nonEmpty)
  }
}
