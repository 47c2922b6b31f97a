package io.sluice.spark.takeover

import scala.reflect.ClassTag

import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.execution.datasources.FilePartition
import org.apache.spark.sql.execution.metric.SQLMetric

import io.sluice.spark.read.TaskFiles

/**
 * Spark's scan hands its format one file at a time. This tells each file of the others in its task,
 * so that one native scan reads them all and can fetch ahead.
 *
 * @param inputRows a stream's `numInputRows`, to which the rows that are dropped are added
 */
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
