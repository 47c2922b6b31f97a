package io.sluice.spark.v2

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.connector.read.Scan
import org.apache.spark.sql.execution.datasources.PartitioningAwareFileIndex
import org.apache.spark.sql.execution.datasources.v2.FileScanBuilder
import org.apache.spark.sql.types.StructType

private[v2] final class SluiceScanBuilder(
    session: SparkSession,
    fileIndex: PartitioningAwareFileIndex,
    dataSchema: StructType,
    options: Map[String, String])
    extends FileScanBuilder(session, fileIndex, dataSchema) {

  override protected val supportsNestedSchemaPruning: Boolean = true

  override def build(): Scan = SluiceScan(
    session,
    fileIndex,
    options,
    dataSchema,
    readDataSchema(),
    readPartitionSchema(),
    partitionFilters,
    dataFilters)
}
