package io.sluice.spark.takeover

import scala.reflect.ClassTag

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.catalog.HiveTableRelation
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.{FileSourceScanExec, LeafExecNode, SparkPlan}
import org.apache.spark.sql.execution.datasources.FileFormat
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.execution.datasources.v2.orc.OrcScan
import org.apache.spark.sql.execution.datasources.v2.parquet.ParquetScan
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.sluice.SparkInternals

import io.sluice.spark.SluiceUnsupportedException
import io.sluice.spark.formats.delta.DeltaLibrary
import io.sluice.spark.plan.Fallback
import io.sluice.spark.source.FileFormats

/** Gives the reason for a scan whose own node has no place for one. */
final case class NotNativeExec(reason: String, child: SparkPlan) extends PassThroughExec {
  @transient private lazy val size = new LeftSize(reason, sparkContext)

  override def nodeName: String = NotNative.NodeName
  override lazy val metrics: Map[String, SQLMetric] = Map(size.entry)

  override protected def launch[T: ClassTag](scan: => RDD[T]): RDD[T] = {
    val launched = scan
    size.post(child, launched)
    launched
  }

  override def verboseStringWithOperatorId(): String = s"\n$formattedNodeName\nReason: $reason\n"

  override protected def stringArgs: Iterator[Any] = Iterator(s"because $reason")
  override protected def doCanonicalize(): SparkPlan = child.canonicalized

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)

  /** So that such a scan needs no jar on the executors. */
  protected def writeReplace(): AnyRef = child
}

/** Finds the scans that takeover has not touched. It may meet its own output. */
private[spark] object NotNative extends Rule[SparkPlan] {
  val NodeName: String = "SluiceNotNative"

  private val Marked = TreeNodeTag[String]("sluice.notNative")

  /** For a fallback that has been permitted. */
  private[takeover] def mark(scan: SparkPlan, reason: String): Unit =
    scan.setTagValue(Marked, reason)

  private[takeover] def isMarked(scan: SparkPlan): Boolean = scan.getTagValue(Marked).nonEmpty

  override def apply(plan: SparkPlan): SparkPlan = plan match {
    case _: NotNativeExec => plan
    case scan: LeafExecNode =>
      scan.getTagValue(Marked).orElse(permitted(scan)).fold(plan) { reason =>
        val node = NotNativeExec(SparkInternals.redact(reason), scan)
        node.copyTagsFrom(scan)
        node
      }
    case _ => plan.mapChildren(apply)
  }

  /** The reason for which takeover has passed the scan by. Under `strict` it is an error. */
  private def permitted(scan: SparkPlan): Option[String] =
    for (reason <- reasonFor(scan) if Takeover.wants(Map.empty)) yield {
      Fallback.unlessStrict(conf).permit(new SluiceUnsupportedException(reason))
      reason
    }

  private def reasonFor(scan: SparkPlan): Option[String] = scan match {
    case files: FileSourceScanExec =>
      val format = files.relation.fileFormat
      val isKnown = FileFormats.of(files.relation).nonEmpty || DeltaLibrary.isDelta(format)
      if (isKnown || !isParquetOrOrc(format)) None
      else Some(s"${format.getClass.getName} has a reader of its own")
    case batches: BatchScanExec =>
      Some(batches.scan).collect {
        case _: ParquetScan | _: OrcScan => "it is one of Spark's V2 file scans"
        case other if IcebergTakeover.isChangelog(other) => "Iceberg's changelog is not native"
      }
    case _ =>
      scan.productIterator.collectFirst { case _: HiveTableRelation =>
        "Spark reads this table with Hive's SerDe"
      }
  }

  private def isParquetOrOrc(format: FileFormat) = format match {
    case _: ParquetFileFormat | _: OrcFileFormat => true
    case _ => format.getClass.getName == "org.apache.spark.sql.hive.orc.OrcFileFormat"
  }
}
