package io.sluice.spark.formats.iceberg

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.connector.read.{InputPartition, Scan}
import org.apache.spark.sql.execution.datasources.PartitionedFile

import io.sluice.spark.formats.Linked
import io.sluice.spark.plan.{Fallback, ReplacedReader, ScanPlan}
import io.sluice.spark.storage.{FileAccess, Route}

/** All that needs Iceberg's classes. */
private[spark] trait IcebergLibrary {

  /** `microBatch` is what a stream reads of the scan. In an unknown release it fails as unsupported. */
  def reader(
      planned: Scan,
      options: Map[String, String],
      fallback: Fallback,
      microBatch: Option[Seq[InputPartition]]): IcebergReader

  def files(partition: InputPartition, choice: Route.Choice): IcebergFiles
}

private[spark] object IcebergLibrary {
  private val linked =
    new Linked[IcebergLibrary]("io.sluice.spark.formats.iceberg.linked.LinkedIceberg")

  /** For any of Iceberg's objects. */
  def of(icebergs: AnyRef): IcebergLibrary = linked.get(icebergs.getClass)
}

/** Iceberg's reader, for a scan that Iceberg has planned. */
private[spark] trait IcebergReader extends ReplacedReader {

  /** Its rows come from manifests, which are not ours to read. */
  def isOfMetadataTable: Boolean

  /** Those of the scan's output that are no metadata columns. */
  def stored(output: Seq[Attribute]): Seq[Attribute]

  def nativeScan(plan: ScanPlan): NativeIcebergScan
}

/** The splits of one of Iceberg's partitions. */
private[spark] trait IcebergFiles extends FileAccess {
  def splits: Vector[PartitionedFile]

  /** By Iceberg's own reader. */
  def rows(split: PartitionedFile): Iterator[InternalRow]
}
