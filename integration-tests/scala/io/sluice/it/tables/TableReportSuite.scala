package io.sluice.it.tables

import io.sluice.it.{Outcome, SqlTab}
import io.sluice.spark.Sluice

class TableReportSuite extends TableSuite {

  /** The scans that `query` adds to the report, and the native ones among them. */
  private def counted(query: String) = {
    val before = Sluice.report(spark)
    mayFallBack(sql(query))
    val after = Sluice.report(spark)
    (after.scans - before.scans, after.nativeScans - before.nativeScans)
  }

  test("a Delta scan counts, and its log does not") {
    val table = delta("id long")
    sql(s"insert into $table values (1)")
    assert(counted(s"select * from $table") == ((1L, 1L)))
  }

  test("an Iceberg scan counts, and its metadata table does not") {
    val table = iceberg("id long")
    sql(s"insert into $table values (1)")
    assert(counted(s"select * from $table") == ((1L, 1L)))
    assert(counted(s"select * from $table.files") == ((0L, 0L)))
  }

  test("an Iceberg scan that is not native has its size and reason on its node") {
    val table = iceberg("id long", "write.format.default" -> "avro")
    sql(s"insert into $table values (1)")
    val bytes = spark.sql(s"select sum(file_size_in_bytes) from $table.files").head().getLong(0)
    assert(counted(s"select * from $table") == ((1L, 0L)))
    val shown = SqlTab.latest(spark).collectFirst {
      case (name, metrics) if name.startsWith("BatchScan") => metrics
    }
    assert(shown.get("left to Spark, because AVRO files are not native") == s"$bytes.0 B")
  }

  test("Iceberg's changelog gives a reason, and fails only under strict") {
    val table = iceberg("id long")
    sql(s"insert into $table values (1)")
    def under(mode: String) =
      withTakeover(
        withConf("spark.sluice.fallback" -> mode)(Outcome.of(spark.table(s"$table.changes"))))
    assertMentions(answered(under("error")).plan.toString, "changelog is not native")
    assertMentions(refused(under("strict")).messages, "changelog is not native")
  }
}
