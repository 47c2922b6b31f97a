package io.sluice.spark.joins

import scala.collection.mutable

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}
import org.apache.spark.sql.execution.datasources.{FileIndex, PartitionDirectory}
import org.apache.spark.sql.types.StructType

import io.sluice.spark.takeover.SluiceFileScan

/**
 * The files of a query's scans whose keys are read ahead. If such a scan listed its files again, it
 * could find a new one, whose keys the filter lacks.
 */
private[joins] final class Listings {
  private val columns = mutable.Set.empty[ExprId]
  private val indexes = mutable.LinkedHashSet.empty[ListedOnce]

  /** In every later round, this scan reads the same files as the one returned. */
  def pin(scan: FileSourceScanExec): FileSourceScanExec = {
    val index = indexes.find(_.serves(scan)).getOrElse(new ListedOnce(scan))
    val pinned = reading(index, scan)
    columns ++= scan.output.map(_.exprId)
    indexes += index
    pinned
  }

  /** Pins them again, even if AQE has removed their join. A scan can then lose columns, even all, and gain filters. */
  def keep(plan: SparkPlan): SparkPlan = if (indexes.isEmpty) plan else pinnedAgain(plan)

  private def pinnedAgain(plan: SparkPlan) = plan.transformUp {
    case scan: FileSourceScanExec
        if scan.requiredSchema.isEmpty || scan.output.exists(column => columns(column.exprId)) =>
      indexes.find(_.serves(scan)).fold(scan)(reading(_, scan))
  }

  private def reading(index: ListedOnce, scan: FileSourceScanExec) = {
    val relation = scan.relation
    SluiceFileScan(scan.copy(relation = relation.copy(location = index)(relation.sparkSession)))
  }
}

/** The files of one scan, which are also all that a scan with further filters needs. */
private final class ListedOnce(first: FileSourceScanExec) extends FileIndex {
  private val index = first.relation.location
  private lazy val partitions = index.listFiles(first.partitionFilters, first.dataFilters)

  /** Two indexes of one folder are equal, even if they have other files. */
  def serves(scan: FileSourceScanExec): Boolean =
    (scan.relation.location eq index) && filtersOf(first).subsetOf(filtersOf(scan))

  /** By name, because the columns of `_metadata` get new ids in each round. */
  private def filtersOf(scan: FileSourceScanExec) =
    (scan.partitionFilters ++ scan.dataFilters)
      .map(_.transformUp { case column: AttributeReference =>
        AttributeReference(column.name, column.dataType, metadata = column.metadata)(ExprId(0))
      })
      .toSet

  /** Spark applies data filters to the rows too, but not partition filters. */
  override def listFiles(
      partitionFilters: Seq[Expression],
      dataFilters: Seq[Expression]): Seq[PartitionDirectory] = {
    val tests = partitionFilters.map(filter =>
      Predicate.createInterpreted(filter.transformUp { case column: AttributeReference =>
        BoundReference(partitionSchema.fieldIndex(column.name), column.dataType, nullable = true)
      }))
    partitions.filter(partition => tests.forall(_.eval(partition.values)))
  }

  override def rootPaths: Seq[Path] = index.rootPaths
  override def inputFiles: Array[String] = index.inputFiles
  override def refresh(): Unit = index.refresh()
  override def sizeInBytes: Long = index.sizeInBytes
  override def partitionSchema: StructType = index.partitionSchema
  override def metadataOpsTimeNs: Option[Long] = index.metadataOpsTimeNs
}
