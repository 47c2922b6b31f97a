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
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.util.CaseInsensitiveStringMap

import io.sluice.spark.Takeover
import io.sluice.spark.iceberg.IcebergTakeover
import io.sluice.spark.v1.{FileTakeover, SluiceFileFormat}
import io.sluice.spark.v2.SluiceTable

/**
 * One plan with each reader in its scans. Each scan gets a new option, without which Spark would take
 * it for the old one, and might answer it from its cache.
 */
private[verify] final class Readers(session: SparkSession, plan: LogicalPlan) extends Closeable {
  private val opened = mutable.Buffer.empty[Witness]

  val bySluice: LogicalPlan = plan.transformUpWithSubqueries {
    case scan @ Readers.Parquet(files) =>
      val options = files.options + witness(files.location).option
      replaced(scan, files.copy(fileFormat = new SluiceFileFormat, options = options)(session))
    case Readers.Source(scan, table) => withOption(scan, witness(table.fileIndex).option)
    case scan @ Readers.Delta(files) =>
      replaced(scan, withOption(files, byTakeover(witness(files.location))))
    case scan: DataSourceV2Relation if IcebergTakeover.isIceberg(scan.table) =>
      withOption(scan, byTakeover(witness(scan.table.name)))
    case inMemory @ (_: LocalRelation | _: Range | _: CTERelationRef) => inMemory
    case other: LeafNode with MultiInstanceRelation =>
      witness(other.simpleString(5)).hear("it is not a scan of Parquet by Spark's own format")
      other
  }

  val bySpark: LogicalPlan = plan.transformUpWithSubqueries {
    case scan @ Readers.Parquet(files) => replaced(scan, stock(files))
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
        new ParquetFileFormat,
        options)(session)
      val relation = LogicalRelation(stock(files))
      val output = scan.output.map { column =>
        if (!MetadataAttribute.isValid(column.metadata)) column
        else relation.metadataOutput.head.withName(column.name).withExprId(column.exprId)
      }
      relation.copy(output = output)
  }

  def witnesses: Seq[Witness] = opened.toVector

  override def close(): Unit = opened.foreach(_.close())

  private def witness(index: FileIndex): Witness = witness(index.rootPaths.mkString(", "))

  private def witness(scan: String): Witness = {
    opened += new Witness(scan, session.sparkContext)
    opened.last
  }

  private def replaced(scan: LogicalPlan, files: HadoopFsRelation) =
    scan.asInstanceOf[LogicalRelation].copy(relation = files)

  /** Only the extension can put Sluice into a scan that a table format plans. */
  private def byTakeover(witness: Witness) = {
    if (!session.sessionState.columnarRules.exists(_.preColumnarTransitions == Takeover))
      witness.hear("Delta and Iceberg tables need SluiceExtensions in spark.sql.extensions")
    witness.option
  }

  private def withOption(scan: DataSourceV2Relation, option: (String, String)) = {
    val options = scan.options.asCaseSensitiveMap.asScala.toMap + option
    scan.copy(options = new CaseInsensitiveStringMap(options.asJava))
  }

  private def withOption(files: HadoopFsRelation, option: (String, String)) =
    files.copy(options = files.options + option)(session)

  private def stock(files: HadoopFsRelation) =
    exempt(files).copy(fileFormat = new ParquetFileFormat)(session)

  private def exempt(files: HadoopFsRelation) = {
    // Hadoop does not count the bytes of vectored reads from a local disk.
    val counted = Some("parquet.hadoop.vectored.io.enabled" -> "false").filter(_ =>
      files.location.rootPaths.forall(_.toUri.getScheme == "file"))
    val options = files.options ++ counted + (Takeover.ExemptOption -> "true")
    files.copy(options = options)(session)
  }
}

private object Readers {
  object Parquet {
    private val Formats = Set[Class[_]](classOf[ParquetFileFormat], classOf[SluiceFileFormat])

    def unapply(scan: LogicalRelation): Option[HadoopFsRelation] = Some(scan.relation).collect {
      case files: HadoopFsRelation if Formats(files.fileFormat.getClass) => files
    }
  }

  object Delta {
    def unapply(scan: LogicalRelation): Option[HadoopFsRelation] = Some(scan.relation).collect {
      case files: HadoopFsRelation if FileTakeover.isDelta(files.fileFormat) => files
    }
  }

  object Source {
    def unapply(scan: DataSourceV2Relation): Option[(DataSourceV2Relation, SluiceTable)] =
      Some(scan.table).collect { case table: SluiceTable => (scan, table) }
  }
}
