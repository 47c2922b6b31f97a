package io.sluice.harness

import scala.collection.JavaConverters._
import scala.io.Source

import io.trino.tpch.{TpchColumnType, TpchEntity, TpchTable}
import org.apache.spark.sql.{DataFrame, Encoders, SparkSession}
import org.apache.spark.sql.functions.col

/** TPC-H's tables and its 22 queries, as the generator's jar has them. */
object Tpch {
  val tableNames: Seq[String] = TpchTable.getTables.asScala.map(_.getTableName).toVector

  def table(spark: SparkSession, name: String, scale: Double, parts: Int): DataFrame = {
    import TpchColumnType.Base._
    val sqlTypes = Map(
      IDENTIFIER -> "bigint",
      INTEGER -> "int",
      DATE -> "date",
      DOUBLE -> "decimal(15,2)",
      VARCHAR -> "string")
    val lines = spark.sparkContext.parallelize(1 to parts, parts).flatMap { part =>
      TpchTable
        .getTable(name)
        .createGenerator(scale, part, parts)
        .asScala
        .map(_.asInstanceOf[TpchEntity].toLine)
    }
    val columns =
      TpchTable.getTable(name).getColumns.asScala.toSeq.zipWithIndex.map { case (column, n) =>
        col("fields")(n).cast(sqlTypes(column.getType.getBase)).as(column.getColumnName)
      }
    spark
      .createDataset(lines)(Encoders.STRING)
      .selectExpr("split(value, '[|]') fields")
      .select(columns: _*)
  }

  /** Over views with the tables' names. */
  def query(spark: SparkSession, number: Int): DataFrame = statements(number).map(spark.sql(_)).last

  def statements(number: Int): Seq[String] = {
    val lines = Source.fromResource(s"io/trino/tpch/queries/q$number.sql").getLines()
    val text = lines.filterNot(_.startsWith("--")).mkString("\n")
    val inSparksDialect =
      text.replace("REPLACE VIEW", "REPLACE TEMPORARY VIEW").replaceAll("decimal '([^']*)'", "$1")
    inSparksDialect.split(';').filter(_.trim.nonEmpty).toSeq
  }
}
