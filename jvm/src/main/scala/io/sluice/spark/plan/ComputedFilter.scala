package io.sluice.spark.plan

import org.apache.spark.sql.catalyst.expressions._

/**
 * Conjuncts that Spark applies above a scan, and by which the scan first drops the rows that are sure
 * to fail. A row that a kernel declines is kept, so Spark's own code gives its verdict or its error.
 *
 * @param conjuncts in the order in which Spark evaluates them
 * @param subqueries whose results are the parameters
 */
private[spark] final case class ComputedFilter(
    conjuncts: Seq[Expr] = Nil,
    subqueries: Seq[Parameter.Id] = Nil) {
  def identity: Seq[String] = Expr.canonical(conjuncts)
}

private[spark] object ComputedFilter {

  /** Takes conjuncts in Spark's order. One that is not native and may fail must see every row after it. */
  def of(conjuncts: Seq[Expression], stored: Seq[Attribute], isAnsi: Boolean): ComputedFilter = {
    def subqueriesIn(some: Seq[Expression]) =
      some.filter(Expr.isSmall).flatMap(Parameter.subqueriesIn).flatMap(Parameter.idOf).distinct
    def isNative(conjunct: Expression) =
      Expr.computed(conjunct, stored, subqueriesIn(Seq(conjunct))).nonEmpty
    val usable = conjuncts
      .map(conjunct => (conjunct, isNative(conjunct)))
      .takeWhile { case (conjunct, isNative) => isNative || !Errors.mayFail(conjunct, isAnsi) }
      .collect { case (conjunct, true) => conjunct }
    val subqueries = subqueriesIn(usable)
    ComputedFilter(usable.flatMap(Expr.computed(_, stored, subqueries)), subqueries)
  }

  /** Spark's Filter tests a column for NULL just before the first conjunct that uses it, or else last. */
  def inSparksOrder(conjuncts: Seq[Expression]): Seq[Expression] = {
    val (nullChecks, others) = conjuncts.partition(Conditions.isNullCheck)
    def guards(conjunct: Expression) = nullChecks.filter {
      case IsNotNull(column: Attribute) =>
        Conditions.balanced(conjunct).exists(_.references.contains(column))
      case _ => false
    }
    val (ordered, last) = others.foldLeft((Vector.empty[Expression], nullChecks)) {
      case ((done, left), next) =>
        val due = if (left.isEmpty) Nil else guards(next).filter(guard => left.exists(_ eq guard))
        (done ++ due :+ next, left.filterNot(check => due.exists(_ eq check)))
    }
    ordered ++ last
  }
}
