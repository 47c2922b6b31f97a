package io.sluice.spark

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.internal.SQLConf

/**
 * What a scan that has been taken over does of the Filter above it.
 *
 * @param filters conjuncts that have left Spark's Filter
 * @param hints conditions by which data may be skipped
 * @param unused columns that nothing above the scan reads any more
 */
private[spark] final case class Claim(
    filters: Seq[Expression] = Nil,
    hints: Seq[Expression] = Nil,
    unused: Set[String] = Set.empty) {

  /** Equal for claims that give the same rows. */
  def identity: String = Json.text(Seq(Predicates.canonical(filters), unused.toSeq.sorted))

  /** For EXPLAIN. */
  override def toString: String =
    if (filters.isEmpty) "" else filters.mkString(", filtering [", ", ", "]")
}

/** The conjuncts of the Filter above a scan, and the columns that the rest of the plan uses. */
private[spark] final case class Demand(conjuncts: Seq[Expression], needed: AttributeSet) {

  /** Also gives the conjuncts that Spark must still apply. Only `stored` columns can be tested. */
  def claim(stored: Seq[Attribute], hints: Seq[Expression]): (Claim, Seq[Expression]) = {
    val asStored = AttributeMap(stored.map(column => column -> column))
    val mayDropRows = conjuncts.forall(_.deterministic) && new Pushdowns(SQLConf.get).filters
    // A query may spell a name in another case than the schema does.
    def exact(conjunct: Expression) = Predicates
      .exact(conjunct)
      .filter(_.references.forall(asStored.contains))
      .map(_.transform { case column: Attribute => asStored(column) })
    val claimed = conjuncts.map(conjunct => if (mayDropRows) exact(conjunct) else None)
    val remaining = conjuncts.zip(claimed).collect { case (conjunct, None) => conjunct }
    val stillUsed = needed ++ AttributeSet(remaining)
    val unused =
      stored.filter(column => column.nullable && !stillUsed.contains(column)).map(_.name).toSet
    (Claim(claimed.flatten, hints.flatMap(exact), unused), remaining)
  }
}
