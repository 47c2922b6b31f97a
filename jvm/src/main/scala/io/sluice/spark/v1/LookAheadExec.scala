package io.sluice.spark.v1

import scala.reflect.ClassTag

import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.datasources.FilePartition
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Spark's scan node hands its format one file at a time. This node above it tells each file of the
 * others in its task, so that they can be fetched ahead. Rows pass through untouched.
 */
final case class LookAheadExec(child: SparkPlan) extends UnaryExecNode {
  override def nodeName: String = "SluiceLookAhead"
  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering
  override def supportsColumnar: Boolean = child.supportsColumnar
  override def vectorTypes: Option[Seq[String]] = child.vectorTypes

  override protected def doExecute(): RDD[InternalRow] = new LookAheadRDD(child.execute())

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = new LookAheadRDD(
    child.executeColumnar())

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

/** Runs after every rule of Spark's that looks for a scan. */
private[spark] object LookAhead extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan = plan.transformUp {
    case scan: FileSourceScanExec if isRemote(scan) => LookAheadExec(scan)
    case LookAheadExec(inner: LookAheadExec) => inner
  }

  private def isRemote(scan: FileSourceScanExec) = scan.relation.fileFormat match {
    case ours: SluiceFileFormat =>
      ours.decision.collect { case native: Native => native.remoteRoute }.flatten.nonEmpty
    case _ => false
  }
}

private final class LookAheadRDD[T: ClassTag](scan: RDD[T]) extends RDD[T](scan) {
  override protected def getPartitions: Array[Partition] = firstParent[T].partitions

  override def compute(partition: Partition, context: TaskContext): Iterator[T] = {
    val linked = partition match {
      case split: FilePartition =>
        split.copy(files = TaskFiles.link(split.files.toIndexedSeq).toArray)
      case other => other
    }
    firstParent[T].iterator(linked, context)
  }
}
