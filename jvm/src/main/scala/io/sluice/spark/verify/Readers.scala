package io.sluice.spark.verify

import java.io.Closeable

import scala.collection.JavaConverters._
import scala.collection.mutable

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.analysis.MultiInstanceRelation
import org.apache.spark.sql.catalyst.expressions.MetadataAttribute
import org.apache.spark.sql.catalyst.plans.logical.{
  CTERelationRef,
  LeafNode,
  LocalRelation,
  LogicalPlan,
  Range
}
import org.apache.spark.sql.execution.datasources.{FileIndex, HadoopFsRelation, LogicalRelation}
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.util.CaseInsensitiveStringMap

import io.sluice.spark.ScanLeftToSpark
import io.sluice.spark.formats.ReplacedFormat
import io.sluice.spark.formats.delta.DeltaLibrary
import io.sluice.spark.plan.FallbackListener
import io.sluice.spark.source.{FileFormats, SluiceFileFormat, SluiceTable}
import io.sluice.spark.takeover.{IcebergTakeover, Takeover}

/** A query as one reader is to run it. `ofInnerScans` is the option for those that Delta plans itself. */
private[verify] final case class Reading(
    reader: String,
    plan: LogicalPlan,
    ofInnerScans: Option[(String, String)])

/**
 * One plan with each reader in its scans. Each scan gets a new option, without which Spark would take
 * it for the old one, and might answer it from its cache.
 */
private[verify] final class Readers(session: SparkSession, plan: LogicalPlan) extends Closeable {
  private val opened = mutable.Buffer.empty[FallbackListener]
  private val exempt = Takeover.ExemptOption -> "true"
  private val hasExtension =
    session.sessionState.columnarRules.exists(_.preColumnarTransitions == Takeover)
  private var changeFeeds: Option[FallbackListener] = None

  val bySluice: Reading = {
    val rewritten = plan.transformUpWithSubqueries {
      case scan @ Readers.Files(files, _) if hasExtension =>
        replaced(scan, files, listenTo(files.location).option)
      case scan @ Readers.Files(files, format) =>
        val ours = files.copy(fileFormat = new SluiceFileFormat)(session)
        replaced(scan, ours, FileFormats.Key -> format.name, listenTo(files.location).option)
      case Readers.Source(scan, table) =>
        withOptions(scan, countingBytes(table.fileIndex) :+ listenTo(table.fileIndex).option: _*)
      case scan @ Readers.Delta(files) =>
        replaced(scan, files, byTakeover(listenTo(files.location)))
      case scan: LogicalRelation if DeltaLibrary.isChangeFeed(scan.relation) =>
        changeFeeds = changeFeeds.orElse(Some(listenTo("Delta's change feed")))
        scan
      case scan: DataSourceV2Relation if IcebergTakeover.isIceberg(scan.table) =>
        withOptions(scan, byTakeover(listenTo(scan.table.name)))
      case inMemory @ (_: LocalRelation | _: Range | _: CTERelationRef) => inMemory
      case other: LeafNode with MultiInstanceRelation =>
        listenTo(other.simpleString(5))
          .report("it is not a scan of Parquet or ORC by Spark's own format")
        other
    }
    Reading("Sluice", rewritten, changeFeeds.map(byTakeover))
  }

  val bySpark: Reading = {
    val rewritten = plan.transformUpWithSubqueries {
      case scan @ Readers.Files(files, format) =>
        replaced(scan, files.copy(fileFormat = format.format)(session), exempt)
      case scan @ Readers.Delta(files) => replaced(scan, files, exempt)
      case scan: DataSourceV2Relation if IcebergTakeover.isIceberg(scan.table) =>
        withOptions(scan, exempt)
      case Readers.Source(scan, table) =>
        val (index, options) = (table.fileIndex, table.options.asCaseSensitiveMap.asScala.toMap)
        val files = HadoopFsRelation(
          index,
          index.partitionSchema,
          table.dataSchema,
          None,
          table.replaced.format,
          options)(session)
        val relation = replaced(LogicalRelation(files), files, exempt)
        val output = scan.output.map { column =>
          if (!MetadataAttribute.isValid(column.metadata)) column
          else relation.metadataOutput.head.withName(column.name).withExprId(column.exprId)
        }
        relation.copy(output = output)
    }
    Reading("Spark's reader", rewritten, changeFeeds.map(_ => exempt))
  }

  def hasReadNatively: Boolean = opened.exists(_.hasReadNatively)

  def scans: Int = opened.size

  def leftToSpark: Seq[ScanLeftToSpark] = opened.toVector.flatMap { listener =>
    // A change feed takes no option, so nothing keeps it from being answered by a cache.
    val isUnread =
      changeFeeds.contains(listener) && !listener.hasReadNatively && listener.reports.isEmpty
    val all =
      if (isUnread) Seq("it came from a cache, or has no changes" -> None) else listener.reports
    all.groupBy(_._1).toSeq.sortBy(_._1).map { case (reason, reports) =>
      ScanLeftToSpark(listener.scan, reason, reports.flatMap(_._2).sorted)
    }
  }

  override def close(): Unit = opened.foreach(_.close())

  private def listenTo(index: FileIndex): FallbackListener = listenTo(
    index.rootPaths.mkString(", "))

  private def listenTo(scan: String): FallbackListener = {
    opened += new FallbackListener(scan, session.sparkContext)
    opened.last
  }

  private def replaced(scan: LogicalPlan, files: HadoopFsRelation, options: (String, String)*) = {
    val all = (countingBytes(files.location) ++ options).foldLeft(files.options)(_ + _)
    scan.asInstanceOf[LogicalRelation].copy(relation = files.copy(options = all)(session))
  }

  /** Only the extension can put Sluice into a scan that a table format plans. */
  private def byTakeover(listener: FallbackListener) = {
    if (!hasExtension)
      listener.report("Delta and Iceberg tables need SluiceExtensions in spark.sql.extensions")
    listener.option
  }

  private def withOptions(scan: DataSourceV2Relation, options: (String, String)*) = {
    val all = scan.options.asCaseSensitiveMap.asScala.toMap ++ options
    scan.copy(options = new CaseInsensitiveStringMap(all.asJava))
  }

  /** Hadoop does not count the bytes of vectored reads from a local disk. Either run may use it. */
  private def countingBytes(index: FileIndex) =
    if (!index.rootPaths.forall(_.toUri.getScheme == "file")) Nil
    else Seq("parquet.hadoop.vectored.io.enabled" -> "false")
}

private object Readers {
  object Files {
    def unapply(scan: LogicalRelation): Option[(HadoopFsRelation, ReplacedFormat)] =
      scan.relation match {
        case files: HadoopFsRelation => FileFormats.of(files).map((files, _))
        case _ => None
      }
  }

  object Delta {
    def unapply(scan: LogicalRelation): Option[HadoopFsRelation] = Some(scan.relation).collect {
      case files: HadoopFsRelation if DeltaLibrary.isDelta(files.fileFormat) => files
    }
  }

  object Source {
    def unapply(scan: DataSourceV2Relation): Option[(DataSourceV2Relation, SluiceTable)] =
      Some(scan.table).collect { case table: SluiceTable => (scan, table) }
  }
}
