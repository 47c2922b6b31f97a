package io.sluice.spark.takeover

import scala.collection.JavaConverters._
import scala.collection.mutable

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.sluice.RowBatcher
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}

import io.sluice.spark.jni.SluiceVector
import io.sluice.spark.plan.{Optimizations, UserDefinedTypes}

/**
 * Gives nested fields of a native scan as columns of their own, which copies nothing. Spark would make
 * an object for each struct on the way down, and box each element of a list.
 *
 * @param fields each an alias of a [[NestedField]]
 */
final case class FieldsExec(kept: Seq[Attribute], fields: Seq[Alias], child: SparkPlan)
    extends UnaryExecNode {
  override def nodeName: String = "SluiceFields"
  override def output: Seq[Attribute] = kept ++ fields.map(_.toAttribute)
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering
  override def supportsColumnar: Boolean = true

  override protected def doExecute(): RDD[InternalRow] =
    throw new UnsupportedOperationException(s"$nodeName gives only batches.")

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = {
    val positions = kept.map(column => child.output.indexWhere(_.exprId == column.exprId))
    val bound = BindReferences.bindReferences(fields.map(_.child), child.output)
    val schema =
      UserDefinedTypes.expanded(DataTypeUtils.fromAttributes(fields.map(_.toAttribute)))
    child.executeColumnar().mapPartitions { batches =>
      // For a file that is left to Spark.
      lazy val project = UnsafeProjection.create(bound)
      def copied(batch: ColumnarBatch) = {
        val copy =
          new RowBatcher(batch.rowIterator.asScala.map(project), schema, batch.numRows).next()
        bound.indices.map(copy.column)
      }
      batches.map { batch =>
        val native = bound.flatMap(NestedField.vector(_, batch))
        val vectors =
          positions.map(batch.column) ++ (if (native.size == bound.size) native else copied(batch))
        new ColumnarBatch(vectors.toArray[ColumnVector], batch.numRows)
      }
    }
  }

  override protected def stringArgs: Iterator[Any] = Iterator(kept ++ fields)

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

/** A path from a column through structs and lists of structs. */
private object NestedField {
  def isOne(expression: Expression): Boolean = expression match {
    case _: GetStructField | _: GetArrayStructFields =>
      expression.children.forall(parent => parent.isInstanceOf[Attribute] || isOne(parent))
    case _ => false
  }

  /** None if the batch is not native. */
  def vector(bound: Expression, batch: ColumnarBatch): Option[SluiceVector] = bound match {
    case field: GetStructField => vector(field.child, batch).map(_.field(field.ordinal))
    case field: GetArrayStructFields => vector(field.child, batch).map(_.field(field.ordinal))
    case BoundReference(position, _, _) =>
      Some(batch.column(position)).collect { case native: SluiceVector => native }
    case _ => None
  }
}

/**
 * Puts a [[FieldsExec]] under a Project that takes nested fields from a native scan. A Filter between
 * them stays as it is, because Spark orders its tests for NULL by the columns that its conjuncts use.
 */
private[takeover] object Fields extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan = plan.transformUp {
    case project @ ProjectExec(_, ScannedRows(scan)) => withFields(project, scan, None)
    case project @ ProjectExec(_, filter @ FilterExec(_, ScannedRows(scan))) =>
      withFields(project, scan, Some(filter))
  }

  private object ScannedRows {
    def unapply(node: SparkPlan): Option[SparkPlan] = Some(node).collect {
      case ColumnarToRowExec(scan)
          if AboveScanExec.scanAt(scan).nonEmpty && !isPartitionedByField(scan) =>
        scan
    }
  }

  /** A Project passes such a partitioning on only while it names the field. */
  private def isPartitionedByField(scan: SparkPlan) = scan.outputPartitioning match {
    case keys: Expression => keys.exists(NestedField.isOne)
    case _ => false
  }

  private def withFields(project: ProjectExec, scan: SparkPlan, filter: Option[FilterExec]) =
    Guard(project) {
      val fields = mutable.LinkedHashMap.empty[Expression, Alias]
      val rewritten = project.transformExpressionsDown {
        case field if NestedField.isOne(field) =>
          // The Project's attributes can be NOT NULL by the Filter.
          def unfiltered = field.transform { case column: Attribute =>
            column.withNullability(true)
          }
          val alias = fields.getOrElseUpdate(field.canonicalized, Alias(unfiltered, "_field")())
          alias.toAttribute.withNullability(field.nullable)
      }
      if (fields.isEmpty || !new Optimizations(conf).expressions) project
      else {
        val used = filter.foldLeft(rewritten.references)(_ ++ _.references)
        val rows = ColumnarToRowExec(
          FieldsExec(scan.output.filter(used.contains), fields.values.toVector, scan))
        rewritten.withNewChildren(Seq(filter.fold[SparkPlan](rows)(_.withNewChildren(Seq(rows)))))
      }
    }
}
