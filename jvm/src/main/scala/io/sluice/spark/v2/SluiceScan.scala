package io.sluice.spark.v2

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.connector.metric.CustomMetric
import org.apache.spark.sql.connector.read.PartitionReaderFactory
import org.apache.spark.sql.execution.datasources.PartitioningAwareFileIndex
import org.apache.spark.sql.execution.datasources.v2.FileScan
import org.apache.spark.sql.types.StructType

import io.sluice.spark.{NativeScan, ReadSpec, TaskReader}

final case class SluiceScan(
    sparkSession: SparkSession,
    fileIndex: PartitioningAwareFileIndex,
    options: Map[String, String],
    dataSchema: StructType,
    readDataSchema: StructType,
    readPartitionSchema: StructType,
    partitionFilters: Seq[Expression],
    dataFilters: Seq[Expression])
    extends FileScan {

  private val spec =
    new ReadSpec(
      sparkSession,
      options,
      fileIndex.rootPaths,
      dataSchema,
      readDataSchema,
      readPartitionSchema)

  override def isSplitable(path: Path): Boolean = true

  override def createReaderFactory(): PartitionReaderFactory =
    new SluiceReaderFactory(spec.forTasks(Nil), spec.isVectorized, new FileSourceOptions(options))

  override def supportedCustomMetrics(): Array[CustomMetric] = {
    val native =
      if (spec.fallbackReason.isEmpty)
        NativeScan.metricLabels
      else
        Nil
    (TaskReader.SplitsLeftToSpark +: native).map(new SluiceMetric(_)).toArray
  }

  private def reader = spec.fallbackReason.fold("native")(reason => s"Spark's, because $reason")

  override def getMetaData(): Map[String, String] = super.getMetaData() + ("Reader" -> reader)

  /** Spark abbreviates each entry, but a reason is of no use cut short. */
  override def description(): String =
    super.description().replaceFirst(", Reader: .*$", "") + s", Reader: $reader"

  /** Equal scans share an exchange, so everything that can change the rows must count. */
  override def equals(other: Any): Boolean =
    other match {
      case scan: SluiceScan =>
        super.equals(scan) && options == scan.options && dataSchema == scan.dataSchema
      case _ => false
    }

  override def hashCode(): Int = readDataSchema.hashCode()
}
