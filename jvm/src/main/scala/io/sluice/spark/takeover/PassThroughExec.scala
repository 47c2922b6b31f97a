package io.sluice.spark.takeover

import scala.reflect.ClassTag

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.UnaryExecNode
import org.apache.spark.sql.vectorized.ColumnarBatch

/** A node on a scan, whose rows it leaves untouched. */
trait PassThroughExec extends UnaryExecNode {

  /** Evaluating `scan` launches it. */
  protected def launch[T: ClassTag](scan: => RDD[T]): RDD[T]

  override protected def doExecute(): RDD[InternalRow] = launch(child.execute())
  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = launch(child.executeColumnar())
  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering
  override def supportsColumnar: Boolean = child.supportsColumnar
  override def vectorTypes: Option[Seq[String]] = child.vectorTypes
}
