package io.sluice.spark.takeover

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReaderFactory}
import org.apache.spark.sql.connector.read.streaming.{MicroBatchStream, Offset}
import org.apache.spark.sql.execution.{ColumnarToRowExec, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.datasources.v2.MicroBatchScanExec
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Takeover of Iceberg's streams. It drops no row, so that `numInputRows` stays what it is. */
private[takeover] object MicroBatches {
  def apply(plan: SparkPlan): SparkPlan = plan match {
    case _: MicroBatchExec => plan
    case scan: MicroBatchScanExec
        if IcebergTakeover.isUndecided(scan.scan) && !scan.supportsColumnar =>
      Guard.ofScan(scan)(IcebergTakeover.ofMicroBatch(scan) match {
        case Left(reason) =>
          NotNative.mark(scan, reason)
          scan
        case Right(native) =>
          val stream = new PlannedStream(scan.stream, scan.inputPartitions, native.readerFactory)
          ColumnarToRowExec(MicroBatchExec(scan, () => scan.copy(scan = native, stream = stream)))
      })
    case _ => plan.mapChildren(apply)
  }
}

/**
 * Runs a native scan in the place of its child. The child stays in the plan, because a query's progress
 * finds each source's count of rows by the stream object in such a node.
 */
private[spark] final case class MicroBatchExec(child: SparkPlan, @transient native: () => SparkPlan)
    extends UnaryExecNode {
  @transient private lazy val scan = native()

  override def nodeName: String = "SluiceMicroBatchScan"
  override def output: Seq[Attribute] = child.output
  override def supportsColumnar: Boolean = true
  override lazy val metrics: Map[String, SQLMetric] = scan.metrics

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = {
    val inputRows = child.longMetric("numOutputRows")
    scan.executeColumnar().map { batch =>
      inputRows += batch.numRows.toLong
      batch
    }
  }

  override protected def doExecute(): RDD[InternalRow] = child.execute()
  override protected def stringArgs: Iterator[Any] = Iterator.empty
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

private final class PlannedStream(
    stream: MicroBatchStream,
    partitions: Seq[InputPartition],
    readers: PartitionReaderFactory)
    extends MicroBatchStream {
  override def planInputPartitions(start: Offset, end: Offset): Array[InputPartition] =
    partitions.toArray
  override def createReaderFactory(): PartitionReaderFactory = readers
  override def latestOffset(): Offset = stream.latestOffset()
  override def initialOffset(): Offset = stream.initialOffset()
  override def deserializeOffset(json: String): Offset = stream.deserializeOffset(json)
  override def commit(end: Offset): Unit = stream.commit(end)
  override def stop(): Unit = stream.stop()
}
