package io.sluice.it.tables

import java.io.File

import org.apache.iceberg.{DataFiles, FileFormat, Table}
import org.apache.iceberg.spark.Spark3Util

/** What Iceberg's SQL cannot do to a table. */
abstract class IcebergTables extends TableSuite {
  protected def load(table: String): Table = Spark3Util.loadIcebergTable(spark, table)

  /** Adds a file that Spark's own writer made, which has no field ids. */
  protected def importFile(table: String, rows: String): Unit =
    addFile(table, dataFiles(write(rows)).head, spark.sql(rows).count())

  protected def addFile(table: String, file: File, count: Long): Unit = {
    val target = load(table)
    val entry = DataFiles
      .builder(target.spec)
      .withPath(file.getPath)
      .withFormat(FileFormat.fromString(fileFormat))
      .withFileSizeInBytes(file.length)
      .withRecordCount(count)
    target.newAppend().appendFile(entry.build()).commit()
  }
}
