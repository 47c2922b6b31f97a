package io.sluice.spark.takeover

import org.apache.spark.TaskContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.execution.{ExplainUtils, PartitioningPreservingUnaryExecNode, SparkPlan}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.vectorized.ColumnarBatch

import io.sluice.spark.SluiceException
import io.sluice.spark.plan.{AggregatePlan, Buffer, StorageSettings}
import io.sluice.spark.read.{NativeAggregate, ScanMetrics}

/**
 * Takes the place of Spark's partial aggregate, and of the Projects and Filters between it and a
 * native scan. It gives Spark's own buffers.
 *
 * @param keepsOverflow see [[Buffer.allOf]]
 */
final case class PartialAggregateExec(
    filters: Seq[Expression],
    groups: Seq[NamedExpression],
    functions: Seq[AggregateExpression],
    keepsOverflow: Boolean,
    output: Seq[Attribute],
    child: SparkPlan)
    extends PartitioningPreservingUnaryExecNode {

  override def nodeName: String = PartialAggregateExec.NodeName
  override def supportsColumnar: Boolean = true
  override def producedAttributes: AttributeSet = outputSet -- child.outputSet
  override protected def outputExpressions: Seq[NamedExpression] = groups

  override lazy val metrics: Map[String, SQLMetric] = Map(
    "numOutputRows" -> SQLMetrics.createMetric(sparkContext, "number of output rows"),
    "numEvaluatedRows" -> SQLMetrics.createMetric(sparkContext, "rows evaluated by Spark"),
    "peakMemory" -> SQLMetrics.createSizeMetric(sparkContext, "peak native memory"))

  /** None if a function is not native. */
  private[takeover] def plan: Option[AggregatePlan] = {
    val buffers = functions.flatMap(Buffer.allOf(_, keepsOverflow))
    val keys = groups.map {
      case alias: Alias => alias.child
      case column => column
    }
    AboveScanExec.scanAt(child).collect {
      case scan if buffers.size == functions.size =>
        new AggregatePlan(scan.plan, child.output, filters, keys, buffers.flatten)
    }
  }

  override protected def doExecute(): RDD[InternalRow] =
    throw new UnsupportedOperationException(s"$nodeName gives only batches.")

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = {
    val task = plan.filter(_.isNative).map(_.forTasks(StorageSettings.encoded(conf))).getOrElse {
      val remedy = "Set spark.sluice.disable to aggregates."
      throw new SluiceException(
        "SLUICE_UNSUPPORTED",
        s"Another extension has changed the scan under $nodeName. $remedy")
    }
    val (returned, evaluated, peak) =
      (metrics("numOutputRows"), metrics("numEvaluatedRows"), metrics("peakMemory"))
    child.executeColumnar().mapPartitions { scanned =>
      val aggregate = new NativeAggregate(task, scanned, evaluated.add(_))
      TaskContext.get().addTaskCompletionListener[Unit] { _ =>
        aggregate.close()
        peak.set(aggregate.counter(ScanMetrics.peakMemory))
      }
      aggregate.batches.map { batch =>
        returned.add(batch.numRows)
        batch
      }
    }
  }

  private def described = Seq("Keys" -> groups, "Functions" -> functions, "Filters" -> filters)

  override def simpleString(maxFields: Int): String = described.map { case (name, values) =>
    values.mkString(s"${name.toLowerCase}=[", ", ", "]")
  }
    .mkString(s"$nodeName(", ", ", ")")

  override def verboseString(maxFields: Int): String = simpleString(maxFields)

  override def verboseStringWithOperatorId(): String =
    (("Input" -> child.output) +: described).map { case (name, values) =>
      ExplainUtils.generateFieldString(name, values)
    }
      .mkString(s"\n$formattedNodeName\n", "\n", "\n")

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

object PartialAggregateExec {
  private[spark] val NodeName: String = "SluiceAggregate"
}
