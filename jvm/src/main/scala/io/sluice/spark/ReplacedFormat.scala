package io.sluice.spark

import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.types.StructType

import io.sluice.spark.storage.{FileAccess, Storage}

/** The format that a scan would have without Sluice. It reads whatever is not native. */
private[spark] class ReplacedFormat(val format: ParquetFileFormat) {

  /** The same fields, marked with how to find each in a file. It may fail as unsupported. */
  def bound(schema: StructType): StructType = schema

  def access(storage: Storage): FileAccess = storage
}

private[spark] object ReplacedFormat {
  val Stock: ReplacedFormat = new ReplacedFormat(new ParquetFileFormat)
}
