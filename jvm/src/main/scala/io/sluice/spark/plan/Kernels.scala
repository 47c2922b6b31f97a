package io.sluice.spark.plan

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

import io.sluice.spark.jni.Json

/**
 * Encodes an expression as calls of the native kernels. None if a part has no kernel.
 *
 * @param parameter the position of a leaf whose value is known only at run time
 */
private[plan] final class Kernels(parameter: Expression => Option[Int]) {
  import Kernels._

  private val tests = new Tests(operand, encode)
  private val (numbers, times) = (new NumberKernels(encode), new TimeKernels(encode))

  def encode(expression: Expression): Option[Any] = {
    val dataType = expression.dataType
    if (!Expr.isOrdered(dataType) || hasNegativeScale(dataType)) None
    else
      parameter(expression)
        .map(position => Json.obj("parameter" -> Seq(position, FieldType.of(dataType).encoded)))
        .orElse(general(expression))
  }

  private def operand(tested: Expression) =
    if (Expr.isContainer(tested.dataType)) Tests.column(tested) else encode(tested)

  private def general(expression: Expression): Option[Any] = expression match {
    case ColumnPath(_) =>
      Tests.column(expression).map(NumberKernels.asStored(_, expression.dataType))
    case Literal(value, dataType) => Some(constant(value, dataType))
    case cast: Cast if cast.child.dataType == cast.dataType => encode(cast.child)
    case known: TaggingExpression => encode(known.child)
    case NormalizeNaNAndZero(value) => applied(Json.obj("ofDouble" -> "normalize"), value)
    case If(condition, value, other) => applied("case", condition, value, other)
    case CaseWhen(branches, other) =>
      val last = other.getOrElse(Literal(null, expression.dataType))
      applied(
        "case",
        branches.flatMap { case (condition, value) => Seq(condition, value) } :+ last: _*)
    // A strict cast of a variant, in the form that `VariantFields` gives it.
    case Coalesce(Seq(lenient, strict)) if strict.prettyName == "variant_get" =>
      for (value <- encode(lenient); part <- Tests.column(strict.children.head))
        yield call("coalesce", value, call("declined", part, constant(null, strict.dataType)))
    case Coalesce(values) => applied("coalesce", values: _*)
    case In(tested, list) if list.exists(isNull) => orNull(In(tested, list.filterNot(isNull)))
    case InSet(tested, values) if values.contains(null) => orNull(InSet(tested, values - null))
    case EqualTo(left, right) if isNull(left) || isNull(right) => applied("equal", left, right)
    case comparison: BinaryComparison if !comparison.children.exists(_.isInstanceOf[Literal]) =>
      compared(comparison)
    case _ =>
      tests
        .encode(expression)
        .orElse(text(expression))
        .orElse(numbers.encode(expression))
        .orElse(times.encode(expression))
  }

  private def orNull(test: Expression) = encode(Or(test, Literal(null, BooleanType)))

  private def compared(comparison: BinaryComparison) = comparison match {
    case _ if comparison.left.dataType != comparison.right.dataType => None
    case EqualTo(left, right) => applied("equal", left, right)
    case EqualNullSafe(left, right) => applied("nullSafeEqual", left, right)
    case LessThan(left, right) => applied("less", left, right)
    case GreaterThan(left, right) => applied("less", right, left)
    case LessThanOrEqual(left, right) => applied("less", right, left).map(Tests.not)
    case GreaterThanOrEqual(left, right) => applied("less", left, right).map(Tests.not)
    case _ => None
  }

  private def text(expression: Expression): Option[Any] = expression match {
    case Length(value) =>
      applied(if (value.dataType == BinaryType) "byteLength" else "length", value)
    case OctetLength(value) => applied("byteLength", value)
    case Lower(value) => applied("lower", value)
    case Upper(value) => applied("upper", value)
    case Substring(value, Literal(position: Int, _), Literal(length: Int, _))
        if value.dataType == StringType =>
      applied(Json.obj("substring" -> Seq(position, length)), value)
    case Like(value, Literal(pattern: UTF8String, _), escape) =>
      likeParts(pattern.toString, escape).flatMap(parts =>
        applied(Json.obj("like" -> parts), value))
    case _ => None
  }

  private def applied(function: Any, arguments: Expression*): Option[Any] = {
    val encoded = arguments.flatMap(encode(_))
    if (encoded.size == arguments.size) Some(call(function, encoded: _*)) else None
  }
}

private[plan] object Kernels {
  def call(function: Any, arguments: Any*): Any = Json.obj("call" -> Seq(function, arguments))

  def constant(value: Any, dataType: DataType): Any =
    Json.obj("constant" -> Seq(Literals.encode(value, dataType), FieldType.of(dataType).encoded))

  /** For an expression that has been encoded. It may be false of one that is never declined. */
  def neverDecline(expression: Expression): Boolean = expression match {
    case ColumnPath(_) => !DecimalType.isByteArrayDecimalType(expression.dataType)
    case Like(value, pattern, _) =>
      neverDecline(value) && pattern.toString.forall(letter => letter < 128 && letter != '_')
    case _: Literal | _: And | _: Or | _: Not | _: IsNull | _: IsNotNull | _: BinaryComparison |
        _: In | _: InSet | _: StringPredicate =>
      expression.children.forall(neverDecline)
    case _ => false
  }

  private def isNull(expression: Expression) = expression match {
    case Literal(null, _) => true
    case _ => false
  }

  private def hasNegativeScale(dataType: DataType) = dataType match {
    case decimal: DecimalType => decimal.scale < 0
    case _ => false
  }

  /**
   * The parts between the `%`s, each as the texts between its `_`s. None for a pattern that Spark
   * refuses, or has a character that its releases translate differently.
   */
  private def likeParts(pattern: String, escape: Char): Option[Seq[Seq[String]]] = {
    var parts = Vector(Vector(""))
    def append(letter: Char) = parts = parts.init :+ (parts.last.init :+ (parts.last.last + letter))
    val letters = pattern.iterator
    var isValid = !pattern.exists(_.isSurrogate)
    while (isValid && letters.hasNext) letters.next() match {
      case `escape` =>
        val escaped = if (letters.hasNext) Some(letters.next()) else None
        isValid = escaped.exists(Set('_', '%', escape))
        escaped.foreach(append)
      case '%' => parts :+= Vector("")
      case '_' => parts = parts.init :+ (parts.last :+ "")
      case letter => append(letter)
    }
    if (isValid) Some(parts) else None
  }
}
