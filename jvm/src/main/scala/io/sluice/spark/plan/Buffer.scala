package io.sluice.spark.plan

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.types._

import io.sluice.spark.jni.Json

/**
 * One column of an aggregate function's buffer, as the native library's `Function`.
 *
 * @param settings what that takes after its input
 * @param overflow raises Spark's error for a checked sum
 */
private[spark] final case class Buffer(
    function: String,
    input: Option[Expression],
    dataType: DataType,
    settings: Seq[Any] = Nil,
    overflow: Option[Expression] = None) {

  /** Whether it comes to the same, however its rows are grouped and ordered. */
  def ignoresOrder: Boolean = function match {
    case "checkedSum" | "decimalSum" => !input.exists(Errors.mayOverflow)
    case _ => dataType != FloatType && dataType != DoubleType
  }

  def encoded(position: Expression => Int): Any = input.map(position).fold[Any](function) { input =>
    Json.obj(function -> (if (settings.isEmpty) input else input +: settings))
  }
}

private[spark] object Buffer {

  /**
   * None unless the native library keeps the function's buffer just as Spark does.
   *
   * @param keepsOverflow whether Spark would store its buffers in rows, where a sum of decimals that
   *                      does not fit becomes NULL at once
   */
  def allOf(call: AggregateExpression, keepsOverflow: Boolean): Option[Seq[Buffer]] = {
    val types = call.aggregateFunction.aggBufferAttributes.map(_.dataType)
    def filtered(value: Expression) =
      call.filter.fold(value)(If(_, value, Literal(null, value.dataType)))
    def of(function: String, value: Expression, dataType: DataType, settings: Any*) =
      Buffer(function, Some(filtered(value)), dataType, settings.toVector)
    def same(function: String, value: Expression) = Seq(of(function, value, value.dataType))
    def double(value: Expression) =
      if (value.dataType == DoubleType) value else Cast(value, DoubleType)
    def decimalSum(value: Expression) = (value.dataType, types.head) match {
      case (from: DecimalType, to: DecimalType)
          if from.scale == to.scale && from.precision <= to.precision =>
        Seq(of("decimalSum", value, to, to.precision, keepsOverflow))
      case _ => Nil
    }
    val buffers = (call.aggregateFunction, call.aggregateFunction.children.map(_.dataType)) match {
      case (Count(values), _) =>
        values.filter(value => !value.isInstanceOf[Literal] || value.nullable) match {
          case Seq() if call.filter.isEmpty => Seq(Buffer("countRows", None, LongType))
          case Seq(only) if Expr.isOrdered(only.dataType) => Seq(of("count", only, LongType))
          case tested =>
            val counted = Conditions
              .all(tested.map(IsNotNull))
              .map(If(_, Literal(true), Literal(null, BooleanType)))
            Seq(of("count", counted.getOrElse(Literal(true)), LongType))
        }
      case (Min(value), _) => same("min", value)
      case (Max(value), _) => same("max", value)
      case (BitAndAgg(value), _) => same("bitAnd", value)
      case (BitOrAgg(value), _) => same("bitOr", value)
      case (BitXorAgg(value), _) => same("bitXor", value)
      case (sum: Sum, Seq(DecimalType())) =>
        decimalSum(sum.child) :+ of("isEmpty", sum.child, BooleanType)
      case (sum: Sum, Seq(FloatType | DoubleType)) =>
        Seq(of("doubleSum", double(sum.child), DoubleType))
      case (sum: Sum, Seq(_: NumericType)) =>
        val overflow = overflowOf(sum)
        Seq(
          of(if (overflow.isEmpty) "wrappingSum" else "checkedSum", sum.child, LongType)
            .copy(overflow = overflow))
      case (average: Average, Seq(DecimalType())) =>
        decimalSum(average.child) :+ of("count", average.child, LongType)
      case (average: Average, Seq(_: NumericType)) =>
        val value = double(average.child)
        Seq(of("doubleTotal", value, DoubleType), of("count", value, LongType))
      case _ => Nil
    }
    if (call.mode == Partial && !call.isDistinct && buffers.map(_.dataType) == types) Some(buffers)
    else None
  }

  /** Each release holds the mode in another way, so the function's own addition is tried. */
  private def overflowOf(sum: Sum): Option[Expression] = sum.mergeExpressions.head.collectFirst {
    case add: Add => add.withNewChildren(Seq(Literal(Long.MaxValue), Literal(1L)))
  }
    .filter(add => Try(add.eval()).isFailure)
}
