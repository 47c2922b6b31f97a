package io.sluice.spark.takeover

import scala.collection.immutable.ListMap
import scala.reflect.ClassTag

import org.apache.commons.lang3.StringUtils
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.vectorized.ColumnarBatch

import io.sluice.spark.plan.Streams
import io.sluice.spark.read.MissingJar
import io.sluice.spark.source.{Decision, SluiceFileFormat}

/**
 * What Sluice adds to Spark's file scan once it has decided: the reader in EXPLAIN, the metrics, and
 * a look ahead at each task's files. Spark's `copy` gives a stock node, which still reads rightly.
 */
trait SluiceFileScan extends FileSourceScanExec {
  protected val missingJar: java.io.Serializable = MissingJar.Notice

  /** Made at once, because a node takes its session from the thread that makes it. */
  @transient private val stock = copy()

  /** An executor has no relation. */
  private def decision =
    Option(relation)
      .map(_.fileFormat)
      .collect { case ours: SluiceFileFormat => ours.decision }
      .flatten

  private def native = decision.collect { case native: Decision.Native => native }

  @transient private lazy val leftSize = decision.collect { case Decision.LeftToSpark(reason) =>
    new LeftSize(reason, sparkContext)
  }

  /**
   * Scala cannot reach a lazy value of the superclass, so that comes from the copy. The SQL tab keeps
   * this order.
   */
  override lazy val metrics: Map[String, SQLMetric] =
    ListMap((stock.metrics ++ driverMetrics).toSeq: _*) ++
      native.toSeq.flatMap(_.metrics.onNode) ++ leftSize.map(_.entry)

  override protected def doExecute(): RDD[InternalRow] = launched(super.doExecute())

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] =
    launched(super.doExecuteColumnar())

  private def launched[T: ClassTag](scan: RDD[T]): RDD[T] = {
    leftSize.foreach(_.post(this, scan))
    val inputRows = if (Streams.isPlanningBatch) metrics.get("numOutputRows") else None
    if (native.isEmpty) scan else new LookAheadRDD(scan, inputRows)
  }

  /** Spark abbreviates the format, but a reason is of no use cut short. */
  override def simpleString(maxFields: Int): String = {
    val format = redact(metadata("Format"))
    val short = StringUtils.abbreviate(format, maxMetadataValueLength)
    val shown = native.fold(format)(native => short + redact(native.metrics.note))
    super.simpleString(maxFields).replace(s"Format: $short", s"Format: $shown")
  }

  /** Spark leaves out the format here. */
  override def verboseStringWithOperatorId(): String = {
    val reader = metadata("Format") + native.fold("")(_.metrics.note)
    s"${super.verboseStringWithOperatorId()}Format: ${redact(reader)}\n"
  }

  /** So that a scan that is left to Spark needs no jar on the executors. */
  protected def writeReplace(): AnyRef = if (leftSize.isEmpty) this else stock

  // Spark drops a rule's new node if that equals the old.
  override def canEqual(other: Any): Boolean = other.isInstanceOf[SluiceFileScan]
  override def equals(other: Any): Boolean = canEqual(other) && super.equals(other)
  override def hashCode(): Int = super.hashCode()
}

private[spark] object SluiceFileScan {
  def apply(scan: FileSourceScanExec): FileSourceScanExec = scan match {
    case ours: SluiceFileScan => ours
    case stock =>
      val arguments = stock.productIterator.map(_.asInstanceOf[AnyRef]).toSeq
      val ours = classOf[SluiceFileScanExec].getConstructors.head.newInstance(arguments: _*)
      ours.asInstanceOf[FileSourceScanExec]
  }
}
