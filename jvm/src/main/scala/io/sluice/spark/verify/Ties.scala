package io.sluice.spark.verify

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical._

/**
 * A query that ends in ORDER BY and LIMIT. It may return any of the rows that tie with its last.
 *
 * @param above the nodes from the root down to the sort
 */
private[verify] final class Ties private (above: Seq[LogicalPlan], limit: Expression, sort: Sort) {
  private val keys = sort.order.map(_.child)
  private val top = Limit(limit, sort)

  /** Gives the sort keys of the answer, in order. */
  def keysOfAnswer: LogicalPlan =
    rebuilt(above.collect { case ctes: WithCTE => ctes }, Project(keys.map(Alias(_, "key")()), top))

  /** The rows that every right answer has, given the last of `keysOfAnswer`. */
  def before(last: InternalRow): LogicalPlan = answerOver(Filter(Not(isTied(last)), top))

  /** The rows from which it takes the rest. */
  def tiedWith(last: InternalRow): LogicalPlan = answerOver(Filter(isTied(last), sort.child))

  private def isTied(last: InternalRow) = keys.zipWithIndex.map { case (key, position) =>
    EqualNullSafe(key, Literal(last.get(position, key.dataType), key.dataType))
  }.reduce[Expression](And(_, _))

  private def answerOver(rows: LogicalPlan) = rebuilt(above.filterNot(Ties.isLimit), rows)

  /** The rows are each node's last child, which matters only to a WITH. */
  private def rebuilt(nodes: Seq[LogicalPlan], rows: LogicalPlan) =
    nodes.foldRight(rows)((node, child) => node.withNewChildren(node.children.init :+ child))
}

private[verify] object Ties {
  def of(query: LogicalPlan): Option[Ties] = {
    val path = Iterator.iterate(query)(_.children.last)
    val (passed, rest) = path.span(node => isLimit(node) || keepsRows(node))
    val above = passed.toVector
    (above.collect { case limit: GlobalLimit => limit.limitExpr }, rest.next()) match {
      case (Seq(limit), sort: Sort) if sort.global => Some(new Ties(above, limit, sort))
      case _ => None
    }
  }

  private def isLimit(node: LogicalPlan) =
    node.isInstanceOf[GlobalLimit] || node.isInstanceOf[LocalLimit]

  private def keepsRows(node: LogicalPlan) = node match {
    case project: Project => project.projectList.forall(_.deterministic)
    case _: SubqueryAlias | _: View | _: WithCTE => true
    case _ => false
  }
}
