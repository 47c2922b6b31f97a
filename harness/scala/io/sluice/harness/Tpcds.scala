package io.sluice.harness

import scala.io.Source

import org.apache.spark.sql.{DataFrame, SparkSession}

/** TPC-DS's tables, as [[Tpcgen]] writes them, and its queries, as Spark's tests have them. */
object Tpcds {

  /** Of the fact tables. */
  val PartitionColumns: Map[String, String] = Map(
    "catalog_returns" -> "cr_returned_date_sk",
    "catalog_sales" -> "cs_sold_date_sk",
    "inventory" -> "inv_date_sk",
    "store_returns" -> "sr_returned_date_sk",
    "store_sales" -> "ss_sold_date_sk",
    "web_returns" -> "wr_returned_date_sk",
    "web_sales" -> "ws_sold_date_sk")

  val tableNames: Seq[String] = PartitionColumns.keys.toSeq ++
    """call_center catalog_page customer customer_address customer_demographics date_dim household_demographics
      |income_band item promotion reason ship_mode store time_dim warehouse web_page web_site""".stripMargin
      .split("\\s")

  val queryNames: Seq[String] = (1 to 99).flatMap(n =>
    if (Seq(14, 23, 24, 39).contains(n)) Seq(s"q${n}a", s"q${n}b") else Seq(s"q$n"))

  /** The queries have one column's older name. */
  def table(spark: SparkSession, directory: String, name: String): DataFrame =
    spark.read
      .parquet(s"$directory/$name.parquet")
      .withColumnRenamed("c_last_review_date_sk", "c_last_review_date")

  /** Over views with the tables' names. */
  def query(name: String): String = Source.fromResource(s"tpcds/$name.sql").mkString
}
