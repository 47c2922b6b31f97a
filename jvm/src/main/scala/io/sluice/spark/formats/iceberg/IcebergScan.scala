package io.sluice.spark.formats.iceberg

import org.apache.spark.sql.connector.expressions.NamedReference
import org.apache.spark.sql.connector.expressions.filter.Predicate
import org.apache.spark.sql.connector.metric.{CustomMetric, CustomTaskMetric}
import org.apache.spark.sql.connector.read._
import org.apache.spark.sql.types.StructType

import io.sluice.spark.plan.ScanPlan
import io.sluice.spark.read.{LeftSplitsAccumulator, ScanMetrics, SluiceSizeMetric}

/** Leaves all planning to Iceberg's scan, which a write may hold too, to learn what was read. */
private[spark] abstract class IcebergScan(planned: Scan)
    extends Scan
    with SupportsRuntimeV2Filtering
    with SupportsReportStatistics {
  override def estimateStatistics(): Statistics =
    planned.asInstanceOf[SupportsReportStatistics].estimateStatistics()
  override def readSchema(): StructType = planned.readSchema()
  override def reportDriverMetrics(): Array[CustomTaskMetric] = planned.reportDriverMetrics()

  // Spark calls these only if Iceberg's scan has them.
  override def filterAttributes(): Array[NamedReference] = filterable.filterAttributes()
  override def filter(predicates: Array[Predicate]): Unit = filterable.filter(predicates)

  private def filterable = planned.asInstanceOf[SupportsRuntimeV2Filtering]
}

/** It is there to show the reason, and for the rule to know that it has decided. */
private[spark] final class LeftToIceberg(planned: Scan, reason: String)
    extends IcebergScan(planned) {

  /** A metadata table is no fallback, so it is not counted as one. */
  private val label =
    Some(reason).filter(_ != LeftToIceberg.MetadataTable).map(ScanMetrics.leftBecause)

  override def description(): String = s"Not Sluice: $reason. ${planned.description()}"
  override def toBatch: Batch = OwnBatch(planned.toBatch)
  override def columnarSupportMode(): Scan.ColumnarSupportMode = planned.columnarSupportMode()

  override def supportedCustomMetrics(): Array[CustomMetric] =
    planned.supportedCustomMetrics() ++ label.map(new SluiceSizeMetric(_))

  override def reportDriverMetrics(): Array[CustomTaskMetric] = {
    val icebergs = planned.reportDriverMetrics()
    val bytes = icebergs.filter(_.name == "totalDataFileSize").map(_.value).sum
    icebergs ++ ScanMetrics.ofTask(label.map(_ -> bytes).toSeq)
  }
}

private[spark] object LeftToIceberg {
  val MetadataTable: String = "it is a metadata table"
}

private[spark] final class NativeIcebergScan(
    planned: Scan,
    val plan: ScanPlan,
    remoteRoute: Option[String],
    leftSplits: LeftSplitsAccumulator,
    readers: (ScanPlan, LeftSplitsAccumulator) => PartitionReaderFactory)
    extends IcebergScan(planned) {
  def withPlan(other: ScanPlan): Scan =
    new NativeIcebergScan(planned, other, remoteRoute, leftSplits, readers)

  def readerFactory: PartitionReaderFactory = readers(plan, leftSplits)

  override def description(): String =
    "Sluice" + remoteRoute.fold("")(" via " + _) + plan.reducing + leftSplits.note + ". " +
      planned.description()
  override def toBatch: Batch = NativeBatch(planned.toBatch, plan.identity)(readerFactory)
  override def columnarSupportMode(): Scan.ColumnarSupportMode = Scan.ColumnarSupportMode.SUPPORTED
  override def supportedCustomMetrics(): Array[CustomMetric] =
    planned.supportedCustomMetrics() ++ ScanMetrics.custom(plan)
}

/** Spark compares scans by their batches, and would drop the new node if that equalled the old. */
private final case class OwnBatch(planned: Batch) extends Batch {
  override def planInputPartitions(): Array[InputPartition] = planned.planInputPartitions()
  override def createReaderFactory(): PartitionReaderFactory = planned.createReaderFactory()
}

/** Spark reuses the result of a scan for another with an equal batch. */
private final case class NativeBatch(planned: Batch, identity: String)(
    readers: PartitionReaderFactory)
    extends Batch {
  override def planInputPartitions(): Array[InputPartition] = planned.planInputPartitions()
  override def createReaderFactory(): PartitionReaderFactory = readers
}
