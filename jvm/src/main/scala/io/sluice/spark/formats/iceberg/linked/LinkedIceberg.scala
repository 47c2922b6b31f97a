package io.sluice.spark.formats.iceberg.linked

import org.apache.spark.sql.connector.read.{InputPartition, Scan}

import io.sluice.spark.formats.iceberg.{IcebergFiles, IcebergLibrary, IcebergReader}
import io.sluice.spark.plan.Fallback
import io.sluice.spark.storage.Route

private final class LinkedIceberg extends IcebergLibrary {
  override def reader(
      planned: Scan,
      options: Map[String, String],
      fallback: Fallback,
      microBatch: Option[Seq[InputPartition]]): IcebergReader =
    new PlannedScan(planned, options, fallback, microBatch)

  override def files(partition: InputPartition, choice: Route.Choice): IcebergFiles =
    new PartitionFiles(new Reflection.Partition(partition), choice)
}
