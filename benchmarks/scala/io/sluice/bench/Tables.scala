package io.sluice.bench

import java.io.File
import java.math.BigDecimal
import java.nio.file.Files
import java.time.LocalDate

import scala.collection.JavaConverters._

import io.trino.tpch.LineItemGenerator
import org.apache.commons.io.FileUtils
import org.apache.spark.sql.{DataFrame, Row, SparkSession}
import org.apache.spark.sql.types.StructType

import io.sluice.harness.{EqualityDeletes, Tpcds, Tpcgen, Tpch}

/** The benchmark's data, written by Spark with its default settings when first asked for. */
final class Tables(spark: SparkSession, directory: File, files: Int) {

  def path(table: String): String = table.split('_') match {
    case Array("lineitem", "x10") => linkedTenTimes("lineitem")
    case Array(format @ ("delta" | "iceberg"), rows) => inFormat(format, rows)
    case Array("iceberg", "orc", rows) => inFormat("iceberg", rows, files = "orc")
    case Array("orc", rows) => asOrc(rows)
    case Array(set @ ("tpcds" | "tpcdsDays"), _*) => ofTpcds(table.stripPrefix(s"${set}_"), set)
    case Array("tpch10", name) => s"${generated("tpch", scale = 10)}/$name.parquet"
    case _ => written(table)
  }

  private def once(name: String)(write: File => Unit): String = {
    val target = new File(directory, name)
    val done = new File(target, "_SUCCESS")
    if (!done.exists) {
      System.err.println(s"Writing $name")
      FileUtils.deleteDirectory(target)
      write(target)
      done.createNewFile()
    }
    target.getPath
  }

  /** By the format's own writer. `deleted` is `lineitem` with vectors that delete one row in twenty. */
  private def inFormat(format: String, rows: String, files: String = "parquet"): String =
    once(Seq(format, files, rows).filter(_ != "parquet").mkString("_")) { target =>
      val hasDeletes = rows == "deleted"
      val (name, properties) =
        if (format == "delta") (s"delta.`$target`", s"'delta.enableDeletionVectors'='$hasDeletes'")
        else
          (
            s"ice.${target.getName}",
            s"'format-version'='3', 'write.delete.mode'='merge-on-read', 'write.format.default'='$files'")
      val source = written(if (hasDeletes || rows == "upserted") "lineitem" else rows)
      spark.read.parquet(source).createOrReplaceTempView("source")
      spark.sql(
        s"create table $name using $format tblproperties ($properties) as select * from source")
      if (hasDeletes) spark.sql(s"delete from $name where l_partkey % 20 = 0"): Unit
      if (rows == "upserted") deleteByKey(name)
    }

  /** Equality deletes of one order in twenty. */
  private def deleteByKey(table: String): Unit = {
    val keys =
      spark.table(table).select("l_orderkey").where("l_orderkey % 20 = 0").distinct().collect()
    EqualityDeletes.add(spark, table, Seq("l_orderkey"), keys.toSeq.map(_.toSeq))
  }

  private def generated(benchmark: String, scale: Int): String =
    once(s"$benchmark$scale")(target => Tpcgen.write(benchmark, scale.toDouble, target.getPath))

  /** At scale 2. In `tpcdsDays` a fact table has a partition for each day. */
  private def ofTpcds(name: String, set: String): String = {
    val key = Tpcds.PartitionColumns.get(name).filter(_ => set == "tpcdsDays")
    once(s"${key.fold("tpcds")(_ => set)}_$name") { target =>
      val rows = Tpcds.table(spark, generated("tpcds", scale = 2), name)
      key
        .fold(rows.write)(key => rows.repartition(rows(key)).write.partitionBy(key))
        .parquet(target.getPath)
    }
  }

  /** One ORC file for each Parquet file. */
  private def asOrc(table: String): String = once(s"orc_$table") { target =>
    val apart = spark.newSession()
    apart.conf.set("spark.sql.files.openCostInBytes", "1g")
    apart.read.parquet(written(table)).write.orc(target.getPath)
  }

  /** Links, so that it is as quick to make and as surely cached as the table itself. */
  private def linkedTenTimes(table: String): String = {
    val target = new File(directory, s"${table}_x10")
    target.mkdirs()
    for (file <- new File(written(table)).listFiles() if file.getName.contains("part-");
      copy <- 1 to 10) {
      val link = new File(target, file.getName.replace("part-", s"part$copy-"))
      if (!link.exists) Files.createLink(link.toPath, file.toPath)
    }
    target.getPath
  }

  private def written(table: String): String = once(table) { target =>
    val writer = table match {
      case "lineitem" => Tables.lineitem(spark, files).write
      case "lineitem_zstd" => Tables.lineitem(spark, files).write.option("compression", "zstd")
      case "encrypted" => spark.read.parquet(written("lineitem")).write.options(Encryption.Options)
      case "variants" => Tables.variants(spark, files).write
      case "nested" => Tables.nested(spark, 6000000, files).write
      case "wide" =>
        Tables
          .bigints(spark, files = 16, rows = 8000, columns = 1000)
          .write
          .option("parquet.block.row.count.limit", 2000L)
      case "small" => Tables.bigints(spark, files = 1000, rows = 2000, columns = 8).write
      case "small_200" => Tables.bigints(spark, files = 200, rows = 2000, columns = 8).write
      case "logs" => Dashboard.logs(spark, 8000000, files).write
      case "awkward" => Dashboard.awkward(spark, 8000000, files).write
      case "visits_1" => Tables.visits(spark, 2000000, files).write
      case "visits_10" => Tables.visits(spark, 20000000, files).write
      case "sparse" => Tables.sparse(spark, files).write
      case "maps" => Tables.maps(spark, files).write
      case "events" => Tables.events(spark, files).write
      case "tiny" => spark.range(0, 4000000, 1, files).selectExpr("rand(1) / 1000 chance").write
      case tpch => Tpch.table(spark, tpch.stripPrefix("tpch_"), scale = 1, files).write
    }
    writer.parquet(target.getPath)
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

  /** A visitor has four rows on average, in no order. */
  private def visits(spark: SparkSession, rows: Long, files: Int): DataFrame = spark
    .range(0, rows, 1, files)
    .selectExpr(s"pmod(xxhash64(id), ${rows / 4}) visitor", "pmod(hash(id), 1000) bytes")

  /** Nine values in ten are NULL. */
  private def sparse(spark: SparkSession, files: Int): DataFrame = {
    val values = Seq("id", "int(id % 1000)", "rand(1)", "string(id % 50000)")
    val columns =
      (0 until 8).map(n => s"if(pmod(hash(id, $n), 10) = 0, ${values(n % 4)}, null) c$n")
    spark.range(0, 12000000, 1, files).selectExpr(columns: _*)
  }

  /** The types that lineitem lacks, and columns to convert. */
  private def events(spark: SparkSession, files: Int): DataFrame = spark
    .range(0, 4000000, 1, files)
    .selectExpr(
      "timestamp_millis(1700000000000 + id * 50 + pmod(hash(id), 50)) time",
      "rand(1) weight",
      "hash(id, 1) > 0 flag",
      "pmod(hash(id, 2), 1000) count",
      "cast(pmod(hash(id, 3), 100000) / 100 as decimal(9, 2)) price",
      "string(hash(id, 4)) digits",
      "string(date_from_unix_date(pmod(hash(id, 5), 20000))) day")

  /** Objects of 50 fields: integers, short strings and doubles in turn. */
  private def variants(spark: SparkSession, files: Int): DataFrame = {
    val kinds =
      Seq("pmod(hash(id, #), 100000)", "concat('v', pmod(hash(id, #), 500))", "hash(id, #) / 7")
    val fields = (0 until 50).map(n => s"'f$n', ${kinds(n % 3).replace("#", n.toString)}")
    spark
      .range(0, 400000, 1, files)
      .selectExpr(s"to_variant_object(named_struct(${fields.mkString(", ")})) v")
  }

  /** One to five entries. */
  private def maps(spark: SparkSession, files: Int): DataFrame = spark
    .range(0, 4000000, 1, files)
    .selectExpr(
      "map_from_entries(transform(sequence(0, pmod(hash(id), 5)), i -> (concat('k', i), pmod(hash(id, i), 100000)))) m")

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
