package io.sluice.spark.takeover

import scala.collection.JavaConverters._
import scala.util.Try

import org.apache.commons.lang3.reflect.FieldUtils
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.connector.read.Scan
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2.{BatchScanExec, MicroBatchScanExec}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.util.CaseInsensitiveStringMap

import io.sluice.spark.formats.iceberg.{IcebergLibrary, LeftToIceberg, NativeIcebergScan}
import io.sluice.spark.plan.{Fallback, Pushdown, ScanSchema, SplitFilter}

/** Takeover of Iceberg's scans, by swapping the reader factory. */
private[spark] object IcebergTakeover {
  private val Package = "org.apache.iceberg.spark.source."
  private val DataScans =
    Set("BatchQuery", "CopyOnWrite", "IncrementalAppend", "Staged").map(kind =>
      s"${Package}Spark${kind}Scan")

  def isIceberg(table: AnyRef): Boolean = table.getClass.getName.startsWith(Package)

  def isUndecided(scan: Scan): Boolean =
    DataScans(scan.getClass.getName) && Takeover.wants(options(scan))

  private[takeover] def decide(
      node: BatchScanExec,
      above: FilterAbove): (SparkPlan, Seq[Expression]) = {
    val (readOptions, columns) = (options(node.scan), node.scan.readSchema)
    val fallback = Fallback.of(SQLConf.get, readOptions)
    val native = fallback
      .attempt(IcebergLibrary.of(node.scan).reader(node.scan, readOptions, fallback, None))
      .flatMap {
        case reader if reader.isOfMetadataTable => Left("it is a metadata table")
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

  /** What is not native here is no error, whatever `spark.sluice.fallback` says. */
  private[takeover] def ofMicroBatch(node: MicroBatchScanExec): Option[NativeIcebergScan] = {
    val (fallback, columns) = (Fallback(isAllowed = true, None), node.scan.readSchema)
    val partitions = Some(node.inputPartitions)
    fallback
      .attempt(
        IcebergLibrary.of(node.scan).reader(node.scan, options(node.scan), fallback, partitions))
      .toOption
      .flatMap { reader =>
        Some(Pushdown.plan(reader, ScanSchema(columns, columns), SplitFilter()))
          .filter(_.isNative)
          .map(reader.nativeScan)
      }
  }

  /** Few options concern Sluice, so a release that hides them elsewhere loses little. */
  private def options(scan: Scan): Map[String, String] = Try {
    val path = Seq("readConf", "confParser", "options")
    val options = path.foldLeft[AnyRef](scan)(FieldUtils.readField(_, _, true))
    options.asInstanceOf[CaseInsensitiveStringMap].asScala.toMap
  }.getOrElse(Map.empty)
}
