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
    Sql("array", "nested", isScan = true, "select bit_xor(array_max(items.sku)) from t"),
    query("wide", "wide", "select bit_xor(c1 + c500 + c999) from t"),
    query("small", "small", "select bit_xor(c1 + c2) from t"),
    query(
      "equal",
      "lineitem",
      "select count(*) from t where l_shipmode = 'AIR' and l_shipinstruct = 'NONE'"),
    query("like", "lineitem", "select count(*) from t where l_comment like '%regular%'"),
    query(
      "q6",
      "lineitem",
      """select sum(l_extendedprice * l_discount) from t
      |where l_shipdate >= date'1994-01-01' and l_shipdate < date'1995-01-01'
      |  and l_discount between 0.05 and 0.07 and l_quantity < 24""".stripMargin),
    query("lookup", "lineitem", "select * from t where l_partkey = 77777"),
    query(
      "groups",
      "lineitem",
      """select l_returnflag, l_linestatus, sum(l_quantity), max(l_extendedprice), count(*) from t
      |where l_shipdate <= date'1998-09-02' group by l_returnflag, l_linestatus""".stripMargin))

  /** Keeps 99% of the rows, where filtering in the scan has the least to gain. */
  val KeepsMost: Workload = query(
    "keeps99",
    "lineitem",
    "select bit_xor(l_orderkey + l_partkey + l_suppkey) from t where l_suppkey > 200")

  private def query(name: String, table: String, sql: String) =
    Sql(name, table, isScan = false, sql)

  private final case class ReadAll(name: String, table: String) extends Workload {
    override def isScan: Boolean = true
    override def run(data: DataFrame): Unit = data.write.format("noop").mode("append").save()
    override def answer(data: DataFrame): Seq[String] =
      rows(data, "select bit_xor(xxhash64(*)) from t")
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
