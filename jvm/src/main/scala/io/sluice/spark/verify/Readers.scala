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

/**
 * One plan with each reader in its scans. Each scan gets a new option, without which Spark would take
 * it for the old one, and might answer it from its cache.
 */
private[verify] final class Readers(session: SparkSession, plan: LogicalPlan) extends Closeable {
  private val opened = mutable.Buffer.empty[FallbackListener]

  val bySluice: LogicalPlan = plan.transformUpWithSubqueries {
    case scan @ Readers.Files(files, format) =>
      val ours = files.copy(fileFormat = new SluiceFileFormat)(session)
      replaced(
        scan,
        withOptions(ours, FileFormats.Key -> format.name, listenTo(files.location).option))
    case Readers.Source(scan, table) => withOption(scan, listenTo(table.fileIndex).option)
    case scan @ Readers.Delta(files) =>
      replaced(scan, withOptions(files, byTakeover(listenTo(files.location))))
    case scan: DataSourceV2Relation if IcebergTakeover.isIceberg(scan.table) =>
      withOption(scan, byTakeover(listenTo(scan.table.name)))
    case inMemory @ (_: LocalRelation | _: Range | _: CTERelationRef) => inMemory
    case other: LeafNode with MultiInstanceRelation =>
      listenTo(other.simpleString(5))
        .report("it is not a scan of Parquet or ORC by Spark's own format")
      other
  }

  val bySpark: LogicalPlan = plan.transformUpWithSubqueries {
    case scan @ Readers.Files(files, format) =>
      replaced(scan, exempt(files.copy(fileFormat = format.format)(session)))
    case scan @ Readers.Delta(files) => replaced(scan, exempt(files))
    case scan: DataSourceV2Relation if IcebergTakeover.isIceberg(scan.table) =>
      withOption(scan, Takeover.ExemptOption -> "true")
    case Readers.Source(scan, table) =>
      val (index, options) = (table.fileIndex, table.options.asCaseSensitiveMap.asScala.toMap)
      val files = HadoopFsRelation(
        index,
        index.partitionSchema,
        table.dataSchema,
        None,
        table.replaced.format,
        options)(session)
      val relation = LogicalRelation(exempt(files))
      val output = scan.output.map { column =>
        if (!MetadataAttribute.isValid(column.metadata)) column
        else relation.metadataOutput.head.withName(column.name).withExprId(column.exprId)
      }
      relation.copy(output = output)
  }

  def scans: Int = opened.size

  def leftToSpark: Seq[ScanLeftToSpark] = opened.toVector.flatMap { listener =>
    listener.reports.groupBy(_._1).toSeq.sortBy(_._1).map { case (reason, reports) =>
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

  private def replaced(scan: LogicalPlan, files: HadoopFsRelation) =
    scan.asInstanceOf[LogicalRelation].copy(relation = files)

  /** Only the extension can put Sluice into a scan that a table format plans. */
  private def byTakeover(listener: FallbackListener) = {
    if (!session.sessionState.columnarRules.exists(_.preColumnarTransitions == Takeover))
      listener.report("Delta and Iceberg tables need SluiceExtensions in spark.sql.extensions")
    listener.option
  }

  private def withOption(scan: DataSourceV2Relation, option: (String, String)) = {
    val options = scan.options.asCaseSensitiveMap.asScala.toMap + option
    scan.copy(options = new CaseInsensitiveStringMap(options.asJava))
  }

  private def withOptions(files: HadoopFsRelation, options: (String, String)*) =
    files.copy(options = options.foldLeft(files.options)(_ + _))(session)

  private def exempt(files: HadoopFsRelation) = {
    // Hadoop does not count the bytes of vectored reads from a local disk.
    val isLocal = files.location.rootPaths.forall(_.toUri.getScheme == "file")
    val counted = if (isLocal) Seq("parquet.hadoop.vectored.io.enabled" -> "false") else Nil
    withOptions(files, counted :+ (Takeover.ExemptOption -> "true"): _*)
  }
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
