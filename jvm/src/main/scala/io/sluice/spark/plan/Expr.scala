package io.sluice.spark.plan

import com.fasterxml.jackson.databind.util.RawValue
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._

import io.sluice.spark.jni.Json

/**
 * An expression that the native library evaluates exactly as Catalyst does.
 *
 * @param catalyst for the files that are left to Spark
 * @param json the native library's `Expr`. It has no expression ids and its operands are in a fixed
 *             order, so it is equal for expressions that Spark takes for the same.
 */
private[spark] final class Expr private (val catalyst: Expression, val json: String)
    extends Serializable {
  def columns: Seq[Seq[String]] = ColumnPath.allIn(catalyst)

  def raw: RawValue = new RawValue(json)

  override def toString: String = catalyst.toString
}

private[spark] object Expr {

  /** These keep a request within Jackson's depth, and a batch's intermediate results small. */
  private val MostLevels = 40
  private val MostNodes = 1000

  /** None unless the condition only tests columns against literals. */
  def predicate(condition: Expression): Option[Expr] = for {
    shallow <- Conditions.balanced(condition)
    encoded <- Tests.ofColumns(shallow)
  } yield new Expr(shallow, Json.text(encoded))

  /**
   * None if a part has no kernel, or is another column than these.
   *
   * @param parameters subqueries and partition columns
   */
  def computed(
      expression: Expression,
      columns: Seq[Attribute],
      parameters: Seq[Parameter.Id]): Option[Expr] = {
    val kernels = new Kernels(Parameter.idOf(_).map(parameters.indexOf(_)).filter(_ >= 0))
    for {
      shallow <- Conditions.balanced(expression)
      if isSmall(shallow)
      named <- withNamesOf(columns, shallow, parameters.map(_._1))
      encoded <- kernels.encode(named)
    } yield new Expr(named, Json.text(encoded))
  }

  /** None unless no kernel declines any row of the condition, so that Spark need not apply it. */
  def total(condition: Expression, columns: Seq[Attribute]): Option[Expr] =
    computed(condition, columns, Nil).filter(expr =>
      expr.columns.nonEmpty && Kernels.neverDecline(expr.catalyst))

  /** A query may spell a name in another case than the schema does. None if it has other columns. */
  def withNamesOf(
      columns: Seq[Attribute],
      expression: Expression,
      besides: Seq[ExprId] = Nil): Option[Expression] = {
    val named = AttributeMap(columns.zip(columns))
    if (!expression.references.forall(column =>
        named.contains(column) || besides.contains(column.exprId))) None
    else Some(expression.transform { case column: Attribute => named.getOrElse(column, column) })
  }

  /** It stops at the limit, because inlining aliases can give a tree too large to walk. */
  def isSmall(expression: Expression): Boolean = {
    var nodes = 0
    def fits(node: Expression, level: Int): Boolean = {
      nodes += 1
      nodes <= MostNodes && level <= MostLevels && node.children.forall(fits(_, level + 1))
    }
    fits(expression, 1)
  }

  /** Equal for conjunctions that differ only in order and repetition. */
  def canonical(conjuncts: Seq[Expr]): Seq[String] = conjuncts.map(_.json).distinct.sorted

  /** Whether Spark compares the type as the native library does. A collated string is not. */
  def isOrdered(dataType: DataType): Boolean = dataType match {
    case BooleanType | BinaryType | DateType | TimestampType | TimestampNTZType => true
    case _: NumericType | _: YearMonthIntervalType | _: DayTimeIntervalType => true
    case other => other == StringType
  }

  def isContainer(dataType: DataType): Boolean = dataType match {
    case _: StructType | _: ArrayType | _: MapType => true
    case _ => false
  }
}
