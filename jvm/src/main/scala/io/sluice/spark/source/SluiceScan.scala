package io.sluice.spark.source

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

import io.sluice.spark.formats.FormatReader
import io.sluice.spark.plan.ScanPlan
import io.sluice.spark.read._

final class SluiceScan private[source] (
    reader: FormatReader,
    private[spark] val plan: ScanPlan,
    val fileIndex: PartitioningAwareFileIndex,
    val partitionFilters: Seq[Expression],
    val dataFilters: Seq[Expression])
    extends FileScan
    with SupportsRuntimeV2Filtering {

  private val isColumnar = reader.isColumnar(plan)

  /** From dynamic partition pruning. They hold for the next planning of partitions only. */
  private var runtimeFilters: Seq[Expression] = Nil

  private lazy val leftSplits = LeftSplitsAccumulator(sparkSession.sparkContext)

  private def context = reader.context

  private[spark] def options: Map[String, String] = context.options

  private[spark] def withPlan(other: ScanPlan): SluiceScan =
    new SluiceScan(reader, other, fileIndex, partitionFilters, dataFilters)

  override def sparkSession: SparkSession = context.session
  override def dataSchema: StructType = plan.schema.table
  override def readDataSchema: StructType = plan.schema.fileSchema
  override def readPartitionSchema: StructType = plan.schema.partitions
  override def readSchema(): StructType = plan.outputSchema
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
      val areAllLiterals = values.length == predicate.children.length - 1
      if (!areAllLiterals) None
      else
        column.map(field => InSet(AttributeReference(field.name, field.dataType)(), values.toSet))
    }

  override def planInputPartitions(): Array[InputPartition] = {
    val pruned =
      new SluiceScan(reader, plan, fileIndex, partitionFilters ++ runtimeFilters, dataFilters)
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
    if (splits.isEmpty && plan.aggregates.exists(_.groups.isEmpty))
      Seq(FilePartition(0, Array.empty))
    else FilePartition.getFilePartitions(sparkSession, splits, taskBytes)
  }

  override def createReaderFactory(): PartitionReaderFactory =
    new FilesReaderFactory(
      reader.forTasks(plan, leftSplits),
      isColumnar,
      new FileSourceOptions(context.options))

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
    ScanMetrics.custom(plan)

  private def readerName =
    plan.fallbackReason
      .map("Spark's, because " + _)
      .getOrElse("native" + context.remoteRoute.fold("")(", Storage: " + _) + leftSplits.note)

  override def getMetaData(): Map[String, String] = {
    val ifAny = Seq(
      plan.aggregates.map("PushedAggregate" -> _.toString),
      plan.limit.map("PushedLimit" -> _.toString),
      plan.top.map("PushedTopN" -> _.toString),
      plan.joinFilters.headOption.map(_ => "JoinFilters" -> seqToString(plan.joinFilters)))
    super.getMetaData() ++ ifAny.flatten ++
      Map("PushedFilters" -> seqToString(plan.allFilters), "Reader" -> readerName)
  }

  /** Spark abbreviates each entry, but a reason is of no use cut short. */
  override def description(): String =
    super.description().replaceFirst(", Reader: .*$", "") + s", Reader: $readerName"

  private def identity =
    (context.options, dataSchema, plan.identity)

  /** Equal scans share an exchange, so everything that can change the rows must count. */
  override def equals(other: Any): Boolean = other match {
    case scan: SluiceScan => super.equals(scan) && identity == scan.identity
    case _ => false
  }

  override def hashCode(): Int = readSchema().hashCode()
}

private final class FilesReaderFactory(
    readers: SplitReaders,
    isColumnar: Boolean,
    options: FileSourceOptions)
    extends SluiceReaderFactory(isColumnar, options) {
  override protected def taskReader(partition: InputPartition): TaskReader =
    new TaskReader(readers, partition.asInstanceOf[FilePartition].files.toIndexedSeq)
}
