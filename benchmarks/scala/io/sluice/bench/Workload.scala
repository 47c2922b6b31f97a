package io.sluice.bench

import org.apache.spark.sql.DataFrame

/** A row of the benchmark. In a scan, every row of the table must reach Spark. */
sealed trait Workload {
  def name: String
  def table: String
  def isScan: Boolean

  /** The work that is timed. */
  def run(data: DataFrame): Unit

  /** What the engines must agree on. */
  def answer(data: DataFrame): Seq[String]
}

object Workload {
  val All: Seq[Workload] = Seq(
    ReadAll("snappy", "lineitem"),
    ReadAll("zstd", "lineitem_zstd"),
    Sql(
      "longs",
      "lineitem",
      isScan = true,
      "select bit_xor(l_orderkey + l_partkey + l_suppkey) from t"),
    Sql("struct", "nested", isScan = true, "select bit_xor(s.t.x.q) from t"),
    Sql("array", "nested", isScan = true, "select bit_xor(array_max(items.sku)) from t")
  )

  private final case class ReadAll(name: String, table: String) extends Workload {
    override def isScan: Boolean = true
    override def run(data: DataFrame): Unit = data.write.format("noop").mode("append").save()
    override def answer(data: DataFrame): Seq[String] = rows(
      data,
      "select bit_xor(xxhash64(*)) from t")
  }

  private final case class Sql(name: String, table: String, isScan: Boolean, sql: String)
      extends Workload {
    override def run(data: DataFrame): Unit = answer(data): Unit
    override def answer(data: DataFrame): Seq[String] = rows(data, sql)
  }

  private def rows(data: DataFrame, sql: String): Seq[String] = {
    data.createOrReplaceTempView("t")
    data.sparkSession.sql(sql).collect().map(_.toString).toSeq.sorted
  }
}
