package io.sluice.spark.joins

import scala.collection.mutable

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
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
  private val indexes = mutable.Buffer.empty[ListedOnce]

  /** In every later round, this scan reads the same files as the one returned. */
  def pin(scan: FileSourceScanExec): FileSourceScanExec = {
    columns ++= scan.output.map(_.exprId)
    if (!indexes.exists(_.serves(scan))) indexes += new ListedOnce(scan)
    pinned(scan)
  }

  /** When AQE removes a join, the scan can lose columns, even all, and gain filters. */
  private def pinned(scan: FileSourceScanExec) = {
    val isOwn = scan.requiredSchema.isEmpty || scan.output.exists(column => columns(column.exprId))
    indexes.find(isOwn && _.serves(scan)).fold(scan) { index =>
      val relation = scan.relation
      SluiceFileScan(scan.copy(relation = relation.copy(location = index)(relation.sparkSession)))
    }
  }
}

/** Pins the scans in each round, even if AQE has removed their join. */
private[joins] object Listings extends Rule[SparkPlan] {
  private val OfQuery = TreeNodeTag[Listings]("sluice.listings")

  /** None until an earlier round has begun them. */
  def of(plan: SparkPlan): Option[Listings] =
    Rounds.lastingNodes(plan).flatMap(_.getTagValue(OfQuery)).headOption

  /** False if the plan has nothing that could keep them. */
  def begin(plan: SparkPlan): Boolean = {
    val (listings, nodes) = (new Listings, Rounds.lastingNodes(plan))
    nodes.foreach(_.setTagValue(OfQuery, listings))
    nodes.nonEmpty
  }

  override def apply(plan: SparkPlan): SparkPlan = of(plan).fold(plan) { listings =>
    plan.transformUp { case scan: FileSourceScanExec => listings.pinned(scan) }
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
