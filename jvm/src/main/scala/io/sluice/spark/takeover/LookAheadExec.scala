package io.sluice.spark.takeover

import scala.reflect.ClassTag

import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.FilePartition
import org.apache.spark.sql.execution.metric.SQLMetric

import io.sluice.spark.read.TaskFiles

/**
 * Spark's scan node hands its format one file at a time. This node above it tells each file of the
 * others in its task, so that one native scan reads them all and can fetch ahead.
 *
 * In a stream it also adds the rows that were dropped to the scan's count, which is `numInputRows`.
 */
final case class LookAheadExec(child: SparkPlan, countsDroppedRows: Boolean) extends AboveScanExec {
  override def nodeName: String = "SluiceLookAhead"

  private def inputRows = if (countsDroppedRows) child.metrics.get("numOutputRows") else None

  override protected def launch[T: ClassTag](scan: => RDD[T]): RDD[T] =
    new LookAheadRDD(scan, inputRows)

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

private final class LookAheadRDD[T: ClassTag](scan: RDD[T], inputRows: Option[SQLMetric])
    extends RDD[T](scan) {
  override protected def getPartitions: Array[Partition] = firstParent[T].partitions

  override def compute(partition: Partition, context: TaskContext): Iterator[T] = {
    val linked = partition match {
      case split: FilePartition =>
        split.copy(files = TaskFiles.link(split.files.toIndexedSeq, inputRows).toArray)
      case other => other
    }
    firstParent[T].iterator(linked, context)
  }
}
