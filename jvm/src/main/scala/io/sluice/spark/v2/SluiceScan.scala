package io.sluice.spark.v2

import java.util.OptionalLong

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.catalyst.expressions.{AttributeReference, Expression, InSet}
import org.apache.spark.sql.connector.expressions.{Expressions, Literal, NamedReference}
import org.apache.spark.sql.connector.expressions.filter.Predicate
import org.apache.spark.sql.connector.metric.CustomMetric
import org.apache.spark.sql.connector.read._
import org.apache.spark.sql.execution.datasources.{FilePartition, PartitioningAwareFileIndex}
import org.apache.spark.sql.execution.datasources.v2.FileScan
import org.apache.spark.sql.types.StructType

import io.sluice.spark.{ReadSite, ReadSpec}

final class SluiceScan private[v2] (
    private val site: ReadSite,
    private val spec: ReadSpec,
    val fileIndex: PartitioningAwareFileIndex,
    val partitionFilters: Seq[Expression],
    val dataFilters: Seq[Expression])
    extends FileScan
    with SupportsRuntimeV2Filtering {

  /** From dynamic partition pruning. They hold for the next planning of partitions only. */
  private var runtimeFilters: Seq[Expression] = Nil

  private def query = spec.query

  override def sparkSession: SparkSession = site.session
  override def dataSchema: StructType = query.tableSchema
  override def readDataSchema: StructType = query.fileSchema
  override def readPartitionSchema: StructType = query.partitionColumns
  override def readSchema(): StructType = query.outputSchema
  override def isSplitable(path: Path): Boolean = true

  override def filterAttributes(): Array[NamedReference] =
    readPartitionSchema.fieldNames.map(name => Expressions.column(s"`${name.replace("`", "``")}`"))

  /** The join applies its condition anyway, so any other kind of predicate can be ignored. */
  override def filter(predicates: Array[Predicate]): Unit = runtimeFilters =
    predicates.toSeq.filter(_.name == "IN").flatMap { predicate =>
      val values = predicate.children.tail.collect { case literal: Literal[_] =>
        literal.value: Any
      }
      val column = predicate.children.head match {
        case reference: NamedReference =>
          readPartitionSchema.find(_.name == reference.fieldNames.mkString("."))
        case _ => None
      }
      column
        .filter(_ => values.length == predicate.children.length - 1)
        .map(field => InSet(AttributeReference(field.name, field.dataType)(), values.toSet))
    }

  override def planInputPartitions(): Array[InputPartition] = {
    val pruned =
      new SluiceScan(site, spec, fileIndex, partitionFilters ++ runtimeFilters, dataFilters)
    runtimeFilters = Nil
    pruned.filePartitions.toArray
  }

  /**
   * Packed as the V1 scan packs them, largest first over all directories. The order of rows and
   * `rand(seed)` depend on it.
   */
  private def filePartitions: Seq[FilePartition] = {
    val splits = partitions.flatMap(_.files).sortBy(-_.length)
    val directories = fileIndex.listFiles(partitionFilters, dataFilters)
    val taskBytes = FilePartition.maxSplitBytes(sparkSession, directories)
    // Counting no files must still give 0, which takes a task.
    if (splits.isEmpty && query.aggregate.exists(_.groups.isEmpty))
      Seq(FilePartition(0, Array.empty))
    else FilePartition.getFilePartitions(sparkSession, splits, taskBytes)
  }

  override def createReaderFactory(): PartitionReaderFactory =
    new SluiceReaderFactory(spec.forTasks(), spec.isColumnar, new FileSourceOptions(site.options))

  /** As for Spark's V1 scan: the partitions that are read, scaled by the width of the output. */
  override def estimateStatistics(): Statistics = new Statistics {
    override def numRows(): OptionalLong = OptionalLong.empty()
    override def sizeInBytes(): OptionalLong = OptionalLong.of(estimatedBytes)
  }

  private lazy val estimatedBytes = {
    val RowOverhead = 8.0
    val files = fileIndex.listFiles(partitionFilters, Nil).flatMap(_.files)
    val tableWidth = dataSchema.defaultSize + fileIndex.partitionSchema.defaultSize
    val share = (RowOverhead + readSchema().defaultSize) / (RowOverhead + tableWidth)
    (files.map(_.getLen).sum * sparkSession.sessionState.conf.fileCompressionFactor * share).toLong
  }

  override def supportedCustomMetrics(): Array[CustomMetric] =
    SluiceMetric.all(spec.fallbackReason.isEmpty)

  private def reader =
    spec.fallbackReason.fold("native" + site.remoteRoute.fold("")(", Storage: " + _))(reason =>
      s"Spark's, because $reason")

  override def getMetaData(): Map[String, String] =
    super.getMetaData() ++ query.aggregate.map("PushedAggregate" -> _.toString) ++ query.limit.map(
      "PushedLimit" -> _.toString) + ("PushedFilters" -> seqToString(
      query.filters)) + ("Reader" -> reader)

  /** Spark abbreviates each entry, but a reason is of no use cut short. */
  override def description(): String =
    super.description().replaceFirst(", Reader: .*$", "") + s", Reader: $reader"

  private def identity =
    (site.options, dataSchema, query.encodedFilters, query.aggregate, query.limit)

  /** Equal scans share an exchange, so everything that can change the rows must count. */
  override def equals(other: Any): Boolean = other match {
    case scan: SluiceScan => super.equals(scan) && identity == scan.identity
    case _ => false
  }

  override def hashCode(): Int = readSchema().hashCode()
}
