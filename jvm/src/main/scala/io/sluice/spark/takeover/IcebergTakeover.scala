package io.sluice.spark.takeover

import scala.collection.JavaConverters._
import scala.util.Try

import org.apache.commons.lang3.reflect.FieldUtils
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.connector.read.{InputPartition, Scan}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2.{BatchScanExec, MicroBatchScanExec}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.util.CaseInsensitiveStringMap

import io.sluice.spark.formats.iceberg.{IcebergLibrary, LeftToIceberg, NativeIcebergScan}
import io.sluice.spark.plan.{Fallback, Pushdown, ScanSchema, SluiceConf, SplitFilter}

/** Takeover of Iceberg's scans, by swapping the reader factory. */
private[spark] object IcebergTakeover {
  private val Package = "org.apache.iceberg.spark.source."
  private val DataScans =
    Set("BatchQuery", "CopyOnWrite", "IncrementalAppend", "Staged").map(kind =>
      s"${Package}Spark${kind}Scan")

  def isIceberg(table: AnyRef): Boolean = table.getClass.getName.startsWith(Package)

  def isChangelog(scan: Scan): Boolean = scan.getClass.getName == s"${Package}SparkChangelogScan"

  def isUndecided(scan: Scan): Boolean =
    DataScans(scan.getClass.getName) && Takeover.wants(options(scan))

  private[takeover] def decide(
      node: BatchScanExec,
      above: FilterAbove): (SparkPlan, Seq[Expression]) = {
    val (fallback, columns) = (Fallback.of(SQLConf.get, options(node.scan)), node.scan.readSchema)
    val native = fallback
      .attempt(readerOf(node.scan, fallback, None))
      .flatMap {
        case reader if reader.isOfMetadataTable => Left(LeftToIceberg.MetadataTable)
        case reader =>
          val skipBy = above.conjuncts.takeWhile(_.deterministic)
          above
            .pushInto(reader, ScanSchema(columns, columns), reader.stored(node.output), skipBy)
            .map { case (plan, residual) => (reader.nativeScan(plan), residual) }
      }
    val (scan, residual) =
      native.fold(reason => (new LeftToIceberg(node.scan, reason), above.conjuncts), identity)
    (node.copy(scan = scan), residual)
  }

  /** The reason, unless it is native. Only `strict` makes that an error. */
  private[takeover] def ofMicroBatch(
      node: MicroBatchScanExec): Either[String, NativeIcebergScan] = {
    val (fallback, columns) = (Fallback.unlessStrict(SQLConf.get), node.scan.readSchema)
    fallback.attempt(readerOf(node.scan, fallback, Some(node.inputPartitions))).flatMap { reader =>
      val plan = Pushdown.plan(reader, ScanSchema(columns, columns), SplitFilter())
      plan.fallbackReason.toLeft(reader.nativeScan(plan))
    }
  }

  private def readerOf(scan: Scan, fallback: Fallback, microBatch: Option[Seq[InputPartition]]) = {
    SluiceConf.Enabled.requireValid(SQLConf.get)
    IcebergLibrary.of(scan).reader(scan, options(scan), fallback, microBatch)
  }

  /** Few options concern Sluice, so a release that hides them elsewhere loses little. */
  private[takeover] def options(scan: Scan): Map[String, String] = Try {
    val path = Seq("readConf", "confParser", "options")
    val options = path.foldLeft[AnyRef](scan)(FieldUtils.readField(_, _, true))
    options.asInstanceOf[CaseInsensitiveStringMap].asScala.toMap
  }.getOrElse(Map.empty)
}
