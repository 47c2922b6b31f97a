package io.sluice.it.general

import scala.collection.JavaConverters._
import scala.io.Source

import io.trino.tpch.{TpchColumnType, TpchEntity, TpchTable}
import org.apache.spark.sql.functions.col

import io.sluice.it.SluiceSuite

/** The 22 queries at scale 0.01, as the generator's jar has them, through takeover. */
class TpchSuite extends SluiceSuite {
  private lazy val tables: Unit = TpchTable.getTables.asScala.foreach { table =>
    import TpchColumnType.Base._
    val columns = table.getColumns.asScala.toSeq.map { column =>
      val sqlType = Map(
        IDENTIFIER -> "bigint",
        INTEGER -> "int",
        DATE -> "date",
        DOUBLE -> "decimal(15,2)",
        VARCHAR -> "string")
      column.getColumnName -> sqlType(column.getType.getBase)
    }
    val lines =
      table.createGenerator(0.01, 1, 1).asScala.map(_.asInstanceOf[TpchEntity].toLine).toSeq
    val fields = spark
      .createDataset(lines)(org.apache.spark.sql.Encoders.STRING)
      .selectExpr("split(value, '[|]') f")
    val path = newPath()
    fields
      .select(columns.zipWithIndex.map { case ((name, sqlType), n) =>
        col("f")(n).cast(sqlType).as(name)
      }: _*)
      .write
      .parquet(path)
    spark.read.parquet(path).createOrReplaceTempView(table.getTableName)
  }

  for (number <- 1 to 22) test(s"Q$number") {
    tables
    val text = Source
      .fromResource(s"io/trino/tpch/queries/q$number.sql")
      .getLines()
      .filterNot(_.startsWith("--"))
      .mkString("\n")
    val statements =
      text
        .replace("REPLACE VIEW", "REPLACE TEMPORARY VIEW")
        .replaceAll("decimal '([^']*)'", "$1")
        .split(';')
        .filter(_.trim.nonEmpty)
    statements.init.foreach(spark.sql(_))
    assert(checkTakeover(spark.sql(statements.last)).rows.nonEmpty)
  }
}
