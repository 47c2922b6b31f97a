package io.sluice.spark.plan

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.ScalarSubquery
import org.apache.spark.sql.types.{DataType, StructType}

import io.sluice.spark.jni.Json

/**
 * A partial aggregate and the filters between it and a native scan, over that scan's output.
 *
 * @param filters in the order in which Spark evaluates them
 */
private[spark] final class AggregatePlan(
    scan: ScanPlan,
    scanOutput: Seq[Attribute],
    filters: Seq[Expression],
    groups: Seq[Expression],
    buffers: Seq[Buffer]) {

  private val (partitions, columns) = {
    val isPartition = scan.output.partitionPositions(scan.schema).map(_.nonEmpty)
    val (fromPath, native) = scanOutput.zip(isPartition).partition(_._2)
    (fromPath.map(_._1), native.map(_._1))
  }

  private val inputs = (groups ++ buffers.flatMap(_.input)).distinct
  private val functions = buffers.distinct
  private lazy val subqueries = (filters ++ inputs).flatMap(Parameter.subqueriesIn).distinct

  private lazy val encoded = {
    val parameters = (subqueries ++ partitions).flatMap(Parameter.idOf)
    (filters ++ inputs).map(Expr.computed(_, columns, parameters).map(_.raw))
  }

  def isNative: Boolean = (filters ++ inputs).forall(Expr.isSmall) && encoded.forall(_.nonEmpty)

  /** It must be native, and its subqueries must have finished. */
  def forTasks(storage: Any): AggregateTask = {
    val (conjuncts, values) = encoded.flatten.splitAt(filters.size)
    val request = Json.obj(
      "columns" -> columns.map(column =>
        Field
          .plain(scan.outputSchema(scanOutput.indexOf(column)).copy(name = column.name))
          .encoded),
      "filters" -> conjuncts,
      "aggregation" -> Aggregates.aggregation(
        values.zip(inputs.map(_.dataType)),
        groups.map(inputs.indexOf(_)),
        functions.map(_.encoded(inputs.indexOf(_)))),
      "storage" -> storage)
    def result(subquery: ScalarSubquery) = Literal(subquery.eval(EmptyRow), subquery.dataType)
    def bound(expression: Expression) = BindReferences.bindReference(
      expression.transformUp { case subquery: ScalarSubquery => result(subquery) },
      AttributeSeq(scanOutput.map(_.withNullability(true))))
    AggregateTask(
      Json.bytes(request),
      scan.outputSchema,
      filters.map(bound),
      inputs.map(bound),
      subqueries.map(Parameter.result),
      groups.map(_.dataType) ++ functions.map(_.dataType),
      groups.indices ++ buffers.map(groups.size + functions.indexOf(_)),
      functions.map(_.overflow))
  }
}

/**
 * All that a task needs of an [[AggregatePlan]].
 *
 * @param request the native library's `AggregatePlan`
 * @param filters and `inputs` are bound to the scan's rows, for those that Catalyst must evaluate
 * @param subqueries their results, which are the parameters before the partition values
 * @param types of the native result's columns
 * @param columns for each of Spark's partial rows' columns, its position in the native result
 * @param overflows for each native function, what raises its error
 */
private[spark] final case class AggregateTask(
    request: Array[Byte],
    scanSchema: StructType,
    filters: Seq[Expression],
    inputs: Seq[Expression],
    subqueries: Seq[Any],
    types: Seq[DataType],
    columns: Seq[Int],
    overflows: Seq[Option[Expression]])
