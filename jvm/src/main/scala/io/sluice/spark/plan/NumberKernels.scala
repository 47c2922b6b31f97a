package io.sluice.spark.plan

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._

import io.sluice.spark.jni.Json
import io.sluice.spark.plan.Kernels.{call, constant}

/**
 * Encodes arithmetic and casts between numbers. A kernel declines a result that does not fit, unless
 * Spark wraps it. A decimal is its digits, and each type is taken from Spark.
 */
private[plan] final class NumberKernels(operand: Expression => Option[Any]) {
  import NumberKernels._

  def encode(expression: Expression): Option[Any] = (expression, expression.dataType) match {
    case (cast: Cast, integral) if wraps(cast) => operand(cast.child).map(wrapped(integral, _))
    case (cast: Cast, to) => converted(cast.child, to)
    case (UnscaledValue(decimal), _) => operand(decimal)
    case (floor: Floor, LongType) => rounded("floor", floor.child)
    case (ceil: Ceil, LongType) => rounded("ceil", ceil.child)
    case (arithmetic: BinaryArithmetic, FloatType | DoubleType) => ofDoubles(arithmetic)
    case (arithmetic: BinaryArithmetic, integral) if wraps(arithmetic) =>
      ofExact(arithmetic, MostDigits, 0).map(wrapped(integral, _))
    case (arithmetic: BinaryArithmetic, Exact(most, scale)) => ofExact(arithmetic, most, scale)
    case (minus: UnaryMinus, FloatType | DoubleType) =>
      operand(minus.child).map(
        call(Json.obj("doubles" -> "multiply"), _, constant(-1.0, DoubleType)))
    case (abs: Abs, FloatType | DoubleType) => operand(abs.child).map(ofDouble("abs", _))
    case (minus: UnaryMinus, Exact(most, _)) =>
      operand(minus.child).map(integers("subtract", most.min(MostNegated), integer(0), _))
    case (abs: Abs, Exact(most, _)) =>
      operand(abs.child).map(integers("distance", most.min(MostNegated), _, integer(0)))
    case _ => None
  }

  private def rounded(function: String, value: Expression) = value.dataType match {
    case DoubleType => operand(value).map(ofDouble(function, _))
    case LongType => operand(value)
    case _ => None
  }

  private def rightOperand(arithmetic: BinaryArithmetic) = operand(arithmetic.right).map { right =>
    if (takesZeroDivisor(arithmetic)) call("nullIfZero", right) else right
  }

  private def ofDoubles(arithmetic: BinaryArithmetic) = for {
    operator <- Some(arithmetic).collect {
      case _: Add => "add"
      case _: Subtract => "subtract"
      case _: Multiply => "multiply"
      case _: Divide => "divide"
      case _: Remainder => "remainder"
    }
    left <- operand(arithmetic.left)
    right <- rightOperand(arithmetic)
  } yield as(arithmetic.dataType, call(Json.obj("doubles" -> operator), left, right))

  private def ofExact(arithmetic: BinaryArithmetic, most: BigInt, scale: Int): Option[Any] = for {
    (_, leftScale) <- Exact.unapply(arithmetic.left.dataType)
    (_, rightScale) <- Exact.unapply(arithmetic.right.dataType)
    left <- operand(arithmetic.left)
    right <- rightOperand(arithmetic)
    common = leftScale.max(rightScale)
    rounding = (operator: String, exactScale: Int, left: Any, right: Any) =>
      if (exactScale == scale) Some(integers(operator, most, left, right))
      else rescaled(integers(operator, MostDigits, left, right), scale - exactScale, most)
    aligned = (operator: String) =>
      for {
        left <- widened(left, common - leftScale)
        right <- widened(right, common - rightScale)
        result <- rounding(operator, common, left, right)
      } yield result
    result <- arithmetic match {
      case _: Add => aligned("add")
      case _: Subtract => aligned("subtract")
      case _: Remainder => aligned("remainder")
      case _: Pmod if !arithmetic.dataType.isInstanceOf[DecimalType] => aligned("pmod")
      case _: IntegralDivide if arithmetic.left.dataType == LongType => aligned("quotient")
      case _: Multiply => rounding("multiply", leftScale + rightScale, left, right)
      case _: Divide =>
        val shift = scale + rightScale - leftScale
        for (dividend <- rescaled(left, shift.max(0), MostDividend);
          divisor <- widened(right, (-shift).max(0)))
          yield integers("roundedQuotient", most, dividend, divisor)
      case _ => None
    }
  } yield result

  private def converted(value: Expression, to: DataType): Option[Any] = (value.dataType, to) match {
    case (Exact(from, fromScale), Exact(most, toScale)) if fromScale == toScale =>
      // A decimal's column can have more digits than it declares.
      val isSafe = from <= most && !value.dataType.isInstanceOf[DecimalType]
      operand(value).map(digits => if (isSafe) digits else within(most, digits))
    case (Exact(_, from), DecimalType()) =>
      for ((most, scale) <- Exact.unapply(to); digits <- operand(value);
        result <- rescaled(digits, scale - from, most))
        yield result
    case (Exact(_, scale), Exact(most, _)) =>
      for (digits <- operand(value); unit <- powerOfTen(scale))
        yield integers("quotient", most, digits, unit)
    case (Exact(_, scale), DoubleType) => operand(value).map(call(Json.obj("toDouble" -> scale), _))
    case (ByteType | ShortType | IntegerType | LongType, FloatType) =>
      // Beyond this, going through a double would round twice.
      operand(value).map(whole =>
        as(FloatType, call(Json.obj("toDouble" -> 0), within(BigInt(1) << 53, whole))))
    case (FloatType | DoubleType, FloatType | DoubleType) => operand(value).map(as(to, _))
    case (FloatType | DoubleType, Exact(most, _)) if !to.isInstanceOf[DecimalType] =>
      operand(value).map(double => within(most, ofDouble("truncate", double)))
    case (BooleanType, ByteType | ShortType | IntegerType | LongType) =>
      operand(value).map(within(1, _))
    case _ => None
  }
}

private[plan] object NumberKernels {

  /** Spark 3.5.0 rounds a longer product twice, and likewise a quotient of a longer dividend. */
  private val MostDigits = BigInt(10).pow(38) - 1
  private val MostDividend = BigInt(10).pow(37) - 1

  /** Spark rounds a longer decimal when it changes its sign. */
  private val MostNegated = BigInt(10).pow(34) - 1

  /** The greatest magnitude of a type's digits, and its scale. */
  private object Exact {
    def unapply(dataType: DataType): Option[(BigInt, Int)] = Some(dataType).collect {
      case ByteType => (BigInt(Byte.MaxValue.toInt), 0)
      case ShortType => (BigInt(Short.MaxValue.toInt), 0)
      case IntegerType => (BigInt(Int.MaxValue), 0)
      case LongType => (BigInt(Long.MaxValue), 0)
      case decimal: DecimalType => (BigInt(10).pow(decimal.precision) - 1, decimal.scale)
    }
  }

  /** Each release holds the mode in another way, so the operator is tried. None if it fails. */
  private def tried(arithmetic: BinaryArithmetic, left: Literal, right: Literal) =
    Try(arithmetic.withNewChildren(Seq(left, right)).eval()).toOption

  private def wraps(arithmetic: BinaryArithmetic) = {
    val extremes = Some(arithmetic.dataType).collect {
      case IntegerType => (Literal(Int.MinValue), Literal(Int.MaxValue))
      case LongType => (Literal(Long.MinValue), Literal(Long.MaxValue))
    }
    extremes.flatMap { case (least, most) =>
      arithmetic match {
        case _: Add | _: Multiply => tried(arithmetic, most, most)
        case _: Subtract => tried(arithmetic, least, most)
        case _ => None
      }
    }.exists(_ != null)
  }

  private def wraps(cast: Cast) = {
    val types = Seq[DataType](ByteType, ShortType, IntegerType, LongType)
    val (from, to) = (types.indexOf(cast.child.dataType), types.indexOf(cast.dataType))
    0 <= to && to < from && cast.evalMode == EvalMode.LEGACY
  }

  private def wrapped(integral: DataType, value: Any) =
    call(Json.obj("wrapped" -> 8 * integral.defaultSize), value)

  private def takesZeroDivisor(arithmetic: BinaryArithmetic) = arithmetic match {
    case _: DivModLike | _: Pmod if !arithmetic.right.isInstanceOf[Literal] =>
      tried(
        arithmetic,
        Literal.default(arithmetic.left.dataType),
        Literal.default(arithmetic.right.dataType)).nonEmpty
    case _ => false
  }

  /** Spark raises an error for a wide decimal that has more digits than its column declares. */
  def asStored(column: Any, dataType: DataType): Any = dataType match {
    case Exact(most, _) if !most.isValidLong => within(most, column)
    case _ => column
  }

  def integers(operator: String, most: BigInt, left: Any, right: Any): Any =
    call(Json.obj("integers" -> Seq[Any](operator, most.bigInteger)), left, right)

  def integer(value: BigInt): Any =
    constant(Decimal(value), DecimalType(DecimalType.MAX_PRECISION, 0))

  private def within(most: BigInt, digits: Any) =
    call(Json.obj("within" -> most.bigInteger), digits)

  private def ofDouble(function: String, value: Any) = call(Json.obj("ofDouble" -> function), value)

  private def as(dataType: DataType, double: Any) =
    if (dataType == FloatType) ofDouble("toFloat", double) else double

  private def powerOfTen(digits: Int) =
    if (digits < DecimalType.MAX_PRECISION) Some(integer(BigInt(10).pow(digits))) else None

  private def widened(digits: Any, by: Int) =
    if (by == 0) Some(digits) else rescaled(digits, by, MostDigits)

  /** With so many more digits after the point, or else fewer and rounded. */
  private def rescaled(digits: Any, by: Int, most: BigInt): Option[Any] =
    if (by == 0) Some(within(most, digits))
    else
      powerOfTen(by.abs).map(
        integers(if (by > 0) "multiply" else "roundedQuotient", most, digits, _))
}
