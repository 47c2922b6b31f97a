package io.sluice.spark.takeover

import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, Expression}
import org.apache.spark.sql.internal.SQLConf

import io.sluice.spark.plan._

/** The conjuncts of the Filter above a scan, and the columns that the rest of the plan uses. */
private[takeover] final case class FilterAbove(conjuncts: Seq[Expression], needed: AttributeSet) {

  /** A native plan and the conjuncts that Spark must still apply, or else why there is none. */
  def pushInto(
      replaced: ReplacedReader,
      schema: ScanSchema,
      stored: Seq[Attribute],
      skipBy: Seq[Expression]): Either[String, (ScanPlan, Seq[Expression])] = {
    val mayDropRows = new Optimizations(SQLConf.get).filters
    val filter = Pushdown.split(conjuncts, stored, skipBy, mayDropRows, SQLConf.get)
    val stillUsed = needed ++ AttributeSet(filter.residual)
    val unused = stored.filter(column => column.nullable && !stillUsed.contains(column))
    val plan = Pushdown.plan(replaced, schema.copy(unused = unused.map(_.name).toSet), filter)
    plan.fallbackReason.toLeft((plan, filter.residual))
  }
}
