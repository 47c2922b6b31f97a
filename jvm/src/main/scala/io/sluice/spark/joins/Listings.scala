package io.sluice.spark.joins

import java.util.IdentityHashMap
import java.util.concurrent.ConcurrentHashMap

import scala.collection.mutable

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, ExprId}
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

  /** Two indexes of one folder are equal, even if they have other files. */
  private val indexes = new IdentityHashMap[FileIndex, ListedOnce]

  /** From now on, the scan of this column reads the same files as the one returned. */
  def pin(scan: FileSourceScanExec, column: Attribute): FileSourceScanExec = {
    columns += column.exprId
    pinned(scan)
  }

  private def isPinned(scan: FileSourceScanExec) =
    scan.output.exists(column => columns(column.exprId))

  private def pinned(scan: FileSourceScanExec) = {
    val relation = scan.relation
    val index = indexes.computeIfAbsent(relation.location, new ListedOnce(_))
    SluiceFileScan(scan.copy(relation = relation.copy(location = index)(relation.sparkSession)))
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
    plan.transformUp {
      case scan: FileSourceScanExec if listings.isPinned(scan) => listings.pinned(scan)
    }
  }
}

/** Answers the same question with the same files. */
private final class ListedOnce(index: FileIndex) extends FileIndex {
  private val listings = new ConcurrentHashMap[Set[Expression], Seq[PartitionDirectory]]

  override def listFiles(
      partitionFilters: Seq[Expression],
      dataFilters: Seq[Expression]): Seq[PartitionDirectory] =
    listings.computeIfAbsent(
      (partitionFilters ++ dataFilters).map(_.canonicalized).toSet,
      _ => index.listFiles(partitionFilters, dataFilters))

  override def rootPaths: Seq[Path] = index.rootPaths
  override def inputFiles: Array[String] = index.inputFiles
  override def refresh(): Unit = index.refresh()
  override def sizeInBytes: Long = index.sizeInBytes
  override def partitionSchema: StructType = index.partitionSchema
  override def metadataOpsTimeNs: Option[Long] = index.metadataOpsTimeNs
}
