package io.sluice.spark.iceberg

import scala.collection.JavaConverters._
import scala.util.Try

import org.apache.commons.lang3.reflect.FieldUtils
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.connector.read.Scan
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.util.CaseInsensitiveStringMap

import io.sluice.spark.{Demand, Fallback, SluiceUnsupportedException, Takeover}

/** Takeover of Iceberg's scans, by swapping the reader factory. It loads no class of Iceberg's early. */
private[spark] object IcebergTakeover {
  private val Package = "org.apache.iceberg.spark.source."
  private val DataScans =
    Set("BatchQuery", "CopyOnWrite", "IncrementalAppend", "Staged").map(kind =>
      s"${Package}Spark${kind}Scan")

  def isIceberg(table: AnyRef): Boolean = table.getClass.getName.startsWith(Package)

  def isUndecided(node: BatchScanExec): Boolean =
    DataScans(node.scan.getClass.getName) && Takeover.wants(options(node.scan))

  def decide(node: BatchScanExec, demand: Demand): (SparkPlan, Seq[Expression]) = {
    val readOptions = options(node.scan)
    val fallback = Fallback.of(SQLConf.get, readOptions)
    val (scan, remaining) =
      try IcebergPlanning.native(node, demand, readOptions, fallback)
      catch {
        case unsupported: SluiceUnsupportedException =>
          fallback.permit(unsupported)
          (new LeftToIceberg(node.scan, unsupported.reason), demand.conjuncts)
      }
    (node.copy(scan = scan), remaining)
  }

  /** Few options concern Sluice, so a release that hides them elsewhere loses little. */
  private def options(scan: Scan): Map[String, String] = Try {
    val path = Seq("readConf", "confParser", "options")
    val options = path.foldLeft[AnyRef](scan)(FieldUtils.readField(_, _, true))
    options.asInstanceOf[CaseInsensitiveStringMap].asScala.toMap
  }.getOrElse(Map.empty)
}
