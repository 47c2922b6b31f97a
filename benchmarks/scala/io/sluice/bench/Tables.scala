package io.sluice.bench

import java.io.File
import java.math.BigDecimal
import java.time.LocalDate

import scala.collection.JavaConverters._

import io.trino.tpch.LineItemGenerator
import org.apache.spark.sql.{DataFrame, Row, SparkSession}
import org.apache.spark.sql.types.StructType

/** The benchmark's data, written by Spark with its default settings when first asked for. */
final class Tables(spark: SparkSession, directory: File, files: Int) {

  def path(table: String): String = {
    val target = new File(directory, table)
    if (!new File(target, "_SUCCESS").exists) {
      println(s"Writing $table")
      val writer = table match {
        case "lineitem" => Tables.lineitem(spark, files).write
        case "lineitem_zstd" => Tables.lineitem(spark, files).write.option("compression", "zstd")
        case "nested" => Tables.nested(spark, 6000000, files).write
        case "wide" =>
          Tables
            .bigints(spark, files = 16, rows = 8000, columns = 1000)
            .write
            .option("parquet.block.row.count.limit", 2000L)
        case "small" => Tables.bigints(spark, files = 1000, rows = 2000, columns = 8).write
      }
      writer.mode("overwrite").parquet(target.getPath)
    }
    target.getPath
  }
}

object Tables {
  private val LineitemSchema =
    StructType.fromDDL("""l_orderkey bigint, l_partkey bigint, l_suppkey bigint, l_linenumber int,
      |l_quantity decimal(15,2), l_extendedprice decimal(15,2), l_discount decimal(15,2),
      |l_tax decimal(15,2), l_returnflag string, l_linestatus string, l_shipdate date,
      |l_commitdate date, l_receiptdate date, l_shipinstruct string, l_shipmode string,
      |l_comment string""".stripMargin)

  /** TPC-H at scale 2. */
  private def lineitem(spark: SparkSession, files: Int): DataFrame = {
    val rows = spark.sparkContext.parallelize(1 to files, files).flatMap { part =>
      def hundredths(value: Long) = BigDecimal.valueOf(value, 2)
      def day(value: Int) = LocalDate.ofEpochDay(value.toLong)
      new LineItemGenerator(2, part, files).iterator.asScala.map { item =>
        import item._
        Row(
          getOrderKey,
          getPartKey,
          getSupplierKey,
          getLineNumber,
          hundredths(getQuantity * 100),
          hundredths(getExtendedPriceInCents),
          hundredths(getDiscountPercent),
          hundredths(getTaxPercent),
          getReturnFlag,
          getStatus,
          day(getShipDate),
          day(getCommitDate),
          day(getReceiptDate),
          getShipInstructions,
          getShipMode,
          getComment)
      }
    }
    spark.createDataFrame(rows, LineitemSchema)
  }

  private def bigints(spark: SparkSession, files: Int, rows: Int, columns: Int): DataFrame = spark
    .range(0, files.toLong * rows, 1, files)
    .selectExpr((0 until columns).map(n => s"pmod(xxhash64(id, $n), 1000000) c$n"): _*)

  /** A small leaf deep in a struct beside a large one, and an array of 1 to 7 structs. */
  def nested(spark: SparkSession, rows: Long, files: Int): DataFrame = spark
    .range(0, rows, 1, files)
    .selectExpr(
      """if(id % 17 = 0, null, named_struct(
        |  'a', id,
        |  't', named_struct(
        |    'x', named_struct('q', pmod(xxhash64(id), 1000000000), 'blob', sha2(string(id), 256)),
        |    'y', id % 1000))) s""".stripMargin,
      """transform(sequence(0, pmod(hash(id), 7)), i -> named_struct(
        |  'sku', pmod(hash(id, i), 100000),
        |  'price', double(pmod(hash(i, id), 10000) / 100))) items""".stripMargin)
}
