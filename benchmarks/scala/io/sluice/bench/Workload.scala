package io.sluice.bench

import org.apache.spark.SPARK_VERSION
import org.apache.spark.sql.{DataFrame, SparkSession}

import io.sluice.harness.{Tpcds, Tpch}

/**
 * A row of the benchmark.
 *
 * @param tables by the names of the views that the query uses
 * @param checked the query on whose answer the engines must agree
 * @param isScan whether every row of the table must reach Spark
 * @param timed the work, if it is not to collect that answer
 */
final case class Workload(
    name: String,
    tables: Map[String, String],
    checked: SparkSession => DataFrame,
    isScan: Boolean = false,
    isFiltered: Boolean = false,
    admitsComet: Boolean = true,
    schema: Option[String] = None,
    timed: Option[SparkSession => Unit] = None) {

  def run(spark: SparkSession): Unit = timed.fold(checked(spark).collect(): Unit)(_(spark))
}

object Workload {
  private def query(name: String, table: String, sql: String) =
    Workload(name, Map("t" -> table), _.sql(sql), isFiltered = sql.contains("where"))

  private def scan(name: String, table: String, sql: String) =
    query(name, table, sql).copy(isScan = true)

  private def readAll(name: String, table: String) =
    scan(name, table, HashAll).copy(timed = Some(discardAll))

  private def converted(name: String, schema: String, table: String = "orc_events") =
    readAll(name, table).copy(schema = Some(schema))

  private def dashboard(prefix: String, table: String) =
    Dashboard.Queries.map { case (name, sql) => query(prefix + name, table, sql) }

  private def tpch(name: String, set: String, number: Int) =
    Workload(
      name,
      Tpch.tableNames.map(table => table -> s"${set}_$table").toMap,
      Tpch.query(_, number))

  private val TpcdsQueries = Tpcds.queryNames.map(name => name -> Tpcds.query(name))

  private def tpcds(set: String) = TpcdsQueries.map { case (name, sql) =>
    val tables = Tpcds.tableNames.filter(sql.split("\\W+").toSet)
    Workload(s"$set.$name", tables.map(table => table -> s"${set}_$table").toMap, _.sql(sql))
  }

  /** Every row has a partner, and the filter on that side looks selective. */
  private def allMatch(name: String, hint: String, table: String, key: String) = Workload(
    name,
    Map("lineitem" -> "tpch_lineitem", table -> s"tpch_$table"),
    _.sql(
      s"select /*+ $hint($table) */ max(l_linenumber) from lineitem join $table on l_$key = ${table.head}_$key where ${table.head}_comment > ' '"))

  private def discardAll(spark: SparkSession): Unit =
    spark.table("t").write.format("noop").mode("append").save()

  private val HashAll = "select bit_xor(xxhash64(*)) from t"
  private val Struct = "select bit_xor(s.t.x.q) from t"
  private val Items = "select bit_xor(array_max(items.sku)) from t"
  private val Longs = "select bit_xor(l_orderkey + l_partkey + l_suppkey) from t"
  private val Strings = "select bit_xor(xxhash64(request)) from t"
  private val Entry = "select bit_xor(m['k2']) from t"
  private val Small = "select bit_xor(c1 + c2) from t"
  private val Groups =
    """select l_returnflag, l_linestatus, sum(l_quantity), max(l_extendedprice), count(*) from t
      |where l_shipdate <= date'1998-09-02' group by l_returnflag, l_linestatus""".stripMargin

  private val Twelve = Seq(
    readAll("snappy", "lineitem"),
    readAll("zstd", "lineitem_zstd"),
    scan("longs", "lineitem", Longs),
    scan("struct", "nested", Struct),
    scan("array", "nested", Items),
    query("wide", "wide", "select bit_xor(c1 + c500 + c999) from t"),
    query("small", "small", Small),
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
    query("groups", "lineitem", Groups))

  /** Spark widens decimals from 4.0 on. */
  private val Widened =
    if (SPARK_VERSION < "4") None
    else
      Some(
        readAll("widened", "lineitem").copy(schema =
          Some("l_quantity decimal(18,4), l_extendedprice decimal(24,4)")))

  private val Shapes = Widened.toSeq ++ Seq(readAll("nulls", "sparse"), scan("maps", "maps", Entry))

  private val Variants = {
    def discarding(name: String, columns: String) =
      scan(name, "variants", s"select bit_xor(xxhash64(string($columns))) from t")
        .copy(timed =
          Some(_.sql(s"select $columns from t").write.format("noop").mode("append").save()))
    Seq(
      discarding("variantField", "variant_get(v, '$.f21', 'bigint')"),
      discarding("variantWhole", "v"),
      query(
        "variantFilter",
        "variants",
        "select count(*) from t where variant_get(v, '$.f22', 'string') = 'v7'"),
      query("variantSum", "variants", "select sum(variant_get(v, '$.f21', 'int')) from t"))
  }

  val Sections: Seq[(String, Seq[Workload])] = Seq(
    "twelve" -> Twelve,
    "shapes" -> Shapes,
    // It keeps 99% of the rows, where filtering in the scan has the least to gain.
    "control" -> Seq(query("keeps99", "lineitem", s"$Longs where l_suppkey > 200")),
    "scale" -> Seq("1" -> "lineitem", "10" -> "lineitem_x10").flatMap { case (times, table) =>
      Seq(
        query(
          s"hash×$times",
          table,
          "select bit_xor(xxhash64(l_orderkey, l_shipmode, l_comment)) from t"),
        query(s"groups×$times", table, Groups),
        query(
          s"visitors×$times",
          s"visits_$times",
          "select max(b) from (select sum(bytes * 8) b from t group by visitor)"))
    },
    "variants" -> (if (SPARK_VERSION < "4.1") Nil else Variants),
    "encrypted" -> Seq(
      readAll("encryptedAll", "encrypted"),
      scan("encryptedLongs", "encrypted", Longs)),
    "dashboard" -> dashboard("", "logs"),
    "hopeless" -> Dashboard.Hopeless.map { case (name, sql) => query(name, "awkward", sql) },
    "deltaDashboard" -> dashboard("delta.", "delta_logs"),
    "icebergDashboard" -> dashboard("iceberg.", "iceberg_logs"),
    "tpch" -> (1 to 22).map(number => tpch(s"tpch$number", "tpch", number)),
    "tpchTenfold" -> Seq(3, 5, 17, 21).map(number => tpch(s"tpch$number×10", "tpch10", number)),
    "tpcds" -> tpcds("tpcds"),
    "tpcdsDays" -> tpcds("tpcdsDays"),
    "allMatch" -> Seq(
      allMatch("allMatchBroadcast", "broadcast", "part", "partkey"),
      allMatch("allMatchShuffle", "merge", "orders", "orderkey")),
    "delta" -> Seq(
      readAll("deltaAll", "delta_lineitem"),
      scan("deltaLongs", "delta_lineitem", Longs),
      scan("deltaStrings", "delta_logs", Strings),
      // Delta cannot plan a write to `noop` from a table with vectors.
      query("deltaVectorsAll", "delta_deleted", HashAll),
      query("deltaVectorsLongs", "delta_deleted", Longs)),
    "iceberg" -> Seq(
      readAll("icebergAll", "iceberg_lineitem"),
      scan("icebergLongs", "iceberg_lineitem", Longs),
      scan("icebergStrings", "iceberg_logs", Strings),
      query("icebergVectorsLongs", "iceberg_deleted", Longs),
      // Comet does not end this in ten minutes.
      query("icebergEqualityLongs", "iceberg_upserted", Longs).copy(admitsComet = false),
      scan("icebergStruct", "iceberg_nested", Struct),
      scan("icebergArray", "iceberg_nested", Items)),
    // In the codec that the running Spark writes by default.
    "orc" -> Twelve.filter(_.name != "zstd").map { row =>
      val name = if (row.name == "snappy") "all" else row.name
      row.copy(name = s"orc${name.capitalize}", tables = Map("t" -> s"orc_${row.tables("t")}"))
    },
    "orcShapes" -> Seq(
      readAll("orcNulls", "orc_sparse"),
      scan("orcMaps", "orc_maps", Entry),
      readAll("orcEvents", "orc_events"),
      converted("orcWidened", "count bigint, price decimal(18,4)"),
      converted("orcTextToNumber", "digits bigint"),
      converted("orcTextToDate", "day date"),
      converted("orcNumbersToText", "count string, price string"),
      converted("orcDoubleToText", "weight string"),
      converted("orcTinyToText", "chance string", table = "orc_tiny"),
      converted("orcTimeToText", "time string"),
      converted("orcNumbersToTime", "weight timestamp, price timestamp")),
    "icebergOrc" -> Seq(
      readAll("icebergOrcAll", "iceberg_orc_lineitem"),
      scan("icebergOrcLongs", "iceberg_orc_lineitem", Longs),
      scan("icebergOrcStruct", "iceberg_orc_nested", Struct),
      scan("icebergOrcArray", "iceberg_orc_nested", Items)),
    "s3" -> Seq(query("s3large", "lineitem", Longs), query("s3small", "small_200", Small)),
    "s3Slow" -> Seq(query("s3SlowLarge", "lineitem", Longs)),
    "icebergS3" -> Seq(query("icebergS3Large", "iceberg_lineitem", Longs)),
    "icebergS3Slow" -> Seq(query("icebergS3SlowLarge", "iceberg_lineitem", Longs)))
}
