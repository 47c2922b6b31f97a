package io.sluice.spark.joins

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.execution.{ProjectExec, SparkPlan}
import org.apache.spark.sql.execution.aggregate.HashAggregateExec

import io.sluice.spark.plan.{Buffer, Errors}

/**
 * A partial aggregate in two steps: `calls` below its joins, and a merge of their buffers above them.
 *
 * @param buffers the input of that merge
 */
private[joins] final class SplitAggregate private (
    partial: HashAggregateExec,
    val calls: Seq[AggregateExpression],
    buffers: Seq[NamedExpression]) {

  /** What is computed above the joins. */
  val expressions: Seq[NamedExpression] = partial.groupingExpressions ++ buffers

  /** The results of `calls`. */
  val columns: Seq[Attribute] = calls.flatMap(_.aggregateFunction.inputAggBufferAttributes)

  /** It gives the same rows as the whole aggregate. */
  def merge(joined: SparkPlan): SparkPlan = {
    val merging = partial.copy(
      groupingExpressions = partial.groupingExpressions.map(_.toAttribute),
      aggregateExpressions =
        partial.aggregateExpressions.map(_.copy(mode = PartialMerge, filter = None)),
      initialInputBufferOffset = partial.groupingExpressions.size,
      child = ProjectExec(expressions, joined))
    merging.copyTagsFrom(partial)
    merging
  }
}

private[joins] object SplitAggregate {

  /** The scan computes every branch of a CASE for every row, where Spark computes one. */
  private val MostCallsPerFunction = 3

  /** None unless each function takes values of the `probe` columns, among which a CASE may choose. */
  def of(partial: HashAggregateExec, probe: AttributeSet): Option[SplitAggregate] = {
    val calls = mutable.LinkedHashMap.empty[Expression, AggregateExpression]

    /** One column of the buffer that a group of probe rows gives for `value`. */
    def buffer(
        position: Int,
        value: Expression,
        call: Expression => DeclarativeAggregate): Option[Expression] = {
      def cases(branches: Seq[(Expression, Expression)], otherwise: Option[Expression]) = {
        val values = branches.map(_._2) :+ otherwise.getOrElse(Literal(null, value.dataType))
        all(values.map(buffer(position, _, call))).map(chosen =>
          CaseWhen(branches.map(_._1).zip(chosen), chosen.last))
      }
      value match {
        case Literal(null, _) => Some(call(value).initialValues(position))
        case _ if value.references.subsetOf(probe) =>
          val function = call(value)
          Some(calls.getOrElseUpdate(function, partialCall(function)))
            .filter(isExact)
            .map(_.aggregateFunction.inputAggBufferAttributes(position))
        case CaseWhen(branches, otherwise) => cases(branches, otherwise)
        case If(condition, chosen, otherwise) => cases(Seq(condition -> chosen), Some(otherwise))
        case _: UnscaledValue | _: Cast =>
          buffer(position, value.children.head, chosen => call(value.withNewChildren(Seq(chosen))))
        case _ => None
      }
    }

    def buffersOf(whole: AggregateExpression) = whole.aggregateFunction match {
      case function: DeclarativeAggregate
          if function.children.size == 1 && Buffer.allOf(whole, keepsOverflow = true).nonEmpty =>
        def call(value: Expression) =
          function.withNewChildren(Seq(value)).asInstanceOf[DeclarativeAggregate]
        val argument = function.children.head
        val value = whole.filter.fold(argument)(If(_, argument, Literal(null, argument.dataType)))
        function.inputAggBufferAttributes.zipWithIndex.map { case (column, position) =>
          buffer(position, value, call).map(Alias(_, column.name)(column.exprId))
        }
      case _ => Seq(None)
    }

    all(partial.aggregateExpressions.flatMap(buffersOf))
      // A Project may evaluate parts of a condition that the aggregate would have skipped.
      .filter(_.forall(Errors.takesAnyValue))
      .filter(_ => calls.size <= MostCallsPerFunction * partial.aggregateExpressions.size)
      .map(new SplitAggregate(partial, calls.values.toVector, _))
  }

  /** It is a copy, so that it has buffers of its own. */
  private def partialCall(function: AggregateFunction) =
    AggregateExpression(
      function.clone().asInstanceOf[AggregateFunction],
      Partial,
      isDistinct = false)

  /** It will also meet the rows that the joins drop, and its rows are added up in another order. */
  private def isExact(call: AggregateExpression) =
    call.aggregateFunction.children.forall(Errors.takesAnyValue) &&
      Buffer.allOf(call, keepsOverflow = true).exists(_.forall(_.ignoresOrder))

  private def all[T](parts: Seq[Option[T]]) = Some(parts.flatten).filter(_.size == parts.size)
}
