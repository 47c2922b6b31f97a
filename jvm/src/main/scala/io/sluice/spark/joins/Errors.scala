package io.sluice.spark.joins

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{Average, Sum}
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning
import org.apache.spark.sql.types._

import io.sluice.spark.plan.ComputedFilter

/** Which expressions keep a join filter from going further down, because it would hide an error or cause one. */
private[joins] object Errors {

  /**
   * Whether it is known to fail for some rows, or depends on which rows it meets, as `rand()` and Delta's
   * counters do. A function that parses text can fail too, and is not known to.
   */
  def mayFail(expression: Expression, isAnsi: Boolean): Boolean =
    !expression.deterministic || expression.exists {
      case _: UserDefinedExpression => true
      case sum @ (_: Sum | _: Average) => isAnsi && sum.children.exists(mayOverflow)
      case arithmetic @ (_: Add | _: Subtract | _: Multiply) if hasRoom(arithmetic.dataType) =>
        false
      case _: ElementAt | _: GetArrayItem | _: Elt => isAnsi
      case other => ComputedFilter.mayFailItself(other, isAnsi)
    }

  /** Whether it is sure not to fail. A view's expressions can be in ANSI mode when the session is not. */
  def takesAnyValue(expression: Expression): Boolean =
    !mayFail(expression, isAnsi = true) && !expression.exists {
      case _: LeafExpression | _: Alias | _: SortOrder | _: HashPartitioning | _: MakeDecimal |
          _: UnscaledValue =>
        false
      case _: And | _: Or | _: Not | _: IsNull | _: IsNotNull | _: BinaryComparison | _: In |
          _: InSet =>
        false
      case _: If | _: CaseWhen | _: Coalesce | _: BinaryArithmetic | _: Cast => false
      case _ => true
    }

  /** Spark gives a result enough digits, unless that would take more than a decimal can have. */
  private def hasRoom(dataType: DataType) = dataType match {
    case decimal: DecimalType => decimal.precision < DecimalType.MAX_PRECISION
    case _ => false
  }

  /** Narrower values overflow their sum only after billions of rows. */
  private def mayOverflow(summed: Expression) = summed.dataType match {
    case LongType => !summed.isInstanceOf[UnscaledValue]
    case decimal: DecimalType => decimal.precision + 10 > DecimalType.MAX_PRECISION
    case other => !other.isInstanceOf[NumericType]
  }
}
