package io.sluice.spark.plan

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{Average, Sum}
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning
import org.apache.spark.sql.types._

/** Which expressions keep a filter from going below them, because it would hide an error or cause one. */
private[spark] object Errors {

  /** Whether it is known to fail for some rows. A function that parses text can fail too, and is not known to. */
  def mayFail(expression: Expression, isAnsi: Boolean): Boolean =
    Conditions.balanced(expression).exists(_.exists(mayFailItself(_, isAnsi)))

  /** The same, or it may depend on which rows it meets, as UDFs, `rand()` and Delta's counters do. */
  def needsEveryRow(expression: Expression, isAnsi: Boolean): Boolean =
    !expression.deterministic || expression.exists(part =>
      part.isInstanceOf[UserDefinedExpression] || mayFailItself(part, isAnsi))

  /** Whether it is sure not to fail. A view's expressions can be in ANSI mode when the session is not. */
  def takesAnyValue(expression: Expression): Boolean =
    !needsEveryRow(expression, isAnsi = true) && !expression.exists {
      case _: LeafExpression | _: Alias | _: SortOrder | _: HashPartitioning | _: MakeDecimal |
          _: UnscaledValue =>
        false
      case _: And | _: Or | _: Not | _: IsNull | _: IsNotNull | _: BinaryComparison | _: In |
          _: InSet =>
        false
      case _: GetStructField | _: CreateNamedStruct | _: KnownNotNull => false
      // A date can lie beyond the last timestamp.
      case cast: Cast if cast.child.dataType == DateType =>
        cast.dataType == TimestampType || cast.dataType == TimestampNTZType
      case _: If | _: CaseWhen | _: Coalesce | _: BinaryArithmetic | _: Cast => false
      case _ => true
    }

  private def mayFailItself(expression: Expression, isAnsi: Boolean) = expression match {
    case _: RaiseError => true
    case item: GetArrayItem => item.failOnError
    case item: Elt => item.failOnError
    // An index of zero fails in any mode.
    case lookup: ElementAt =>
      lookup.left.dataType.isInstanceOf[ArrayType] &&
      (lookup.failOnError || !isOtherThanZero(lookup.right))
    case _ if !isAnsi => false
    case _: Add | _: Subtract | _: Multiply if hasRoom(expression.dataType) => false
    case remainder: Remainder => !isOtherThanZero(remainder.right)
    case arithmetic: BinaryArithmetic if !isFloating(arithmetic.dataType) => true
    case division: DivModLike => !isOtherThanZero(division.right)
    case _: Pmod => true
    case _: UnaryMinus | _: Abs => !isFloating(expression.dataType)
    case cast: Cast => !Cast.canUpCast(cast.child.dataType, cast.dataType) && !alwaysTakes(cast)
    case _: Sum | _: Average => expression.children.exists(mayOverflow)
    case _ => false
  }

  /** Spark gives a result enough digits, unless that would take more than a decimal can have. */
  private def hasRoom(dataType: DataType) = dataType match {
    case decimal: DecimalType => decimal.precision < DecimalType.MAX_PRECISION
    case _ => false
  }

  /** Narrower values overflow their sum only after billions of rows. */
  private[plan] def mayOverflow(summed: Expression): Boolean = summed.dataType match {
    case LongType => !summed.isInstanceOf[UnscaledValue]
    case decimal: DecimalType => decimal.precision + 10 > DecimalType.MAX_PRECISION
    case other => !other.isInstanceOf[NumericType]
  }

  private def isFloating(dataType: DataType) = dataType == FloatType || dataType == DoubleType

  private def isOtherThanZero(divisor: Expression) = divisor match {
    case Literal(number: Number, _) => number.doubleValue != 0
    case _ => false
  }

  private def alwaysTakes(cast: Cast) = (cast.child.dataType, cast.dataType) match {
    case (_, _: StringType) | (_: NumericType, FloatType | DoubleType) => true
    case (TimestampType | TimestampNTZType, DateType) => true
    case _ => false
  }
}
