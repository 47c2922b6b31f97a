package io.sluice.spark.joins

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{Complete, Partial}
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec
import org.apache.spark.sql.execution.aggregate._
import org.apache.spark.sql.execution.exchange.{
  BroadcastExchangeExec,
  Exchange,
  ShuffleExchangeExec
}
import org.apache.spark.sql.execution.joins._
import org.apache.spark.sql.types._

import io.sluice.spark.plan.{Errors, KeySet}
import io.sluice.spark.takeover.{NativeScanNode, PartialAggregateExec}

/** A column of a node's output. */
private[joins] final case class Column(node: SparkPlan, attribute: Attribute) {
  def position: Int = node.output.indexWhere(_.exprId == attribute.exprId)
}

/**
 * A scan may drop the rows whose column is NULL, or has no equal in `key`, and the join gives the same rows.
 *
 * @param key of the join's other child
 * @param crossesExchange whether the scan runs in an earlier stage than the join
 */
private[joins] final case class KeyFlow(
    join: BaseJoinExec,
    key: Column,
    scan: NativeScanNode,
    column: String,
    crossesExchange: Boolean) {

  /** The exchanges and stages that each have all values of the key. */
  lazy val sources: Seq[Column] = KeyFlows
    .holders(key)
    .filter(_.node match {
      case _: Exchange | _: ExchangeQueryStageExec => true
      case _ => false
    })

  /** Whether the key's side is broadcast to the scan's own stage. */
  def isWithinStage: Boolean = !crossesExchange && join.isInstanceOf[BroadcastHashJoinExec]
}

/** Follows the keys of a plan's joins down to the scans that may be filtered by them. */
private[joins] final class KeyFlows(isAnsi: Boolean) {
  import KeyFlows._

  private val needsEveryRow = mutable.Map.empty[Id, Boolean]

  def in(plan: SparkPlan): Seq[KeyFlow] = plan.collect { case EquiJoin(join) => of(join) }.flatten

  private def of(join: BaseJoinExec): Seq[KeyFlow] = {
    val keys = join.leftKeys ++ join.rightKeys
    val (filtersLeft, filtersRight) = join.joinType match {
      case _ if keys.exists(Errors.needsEveryRow(_, isAnsi)) => (false, false)
      case Inner | LeftSemi => (true, true)
      case RightOuter => (true, false)
      case LeftOuter | LeftAnti | _: ExistenceJoin => (false, true)
      case _ => (false, false)
    }
    for {
      (left, right) <- keyPairs(join)
      (filtered, key, true) <- Seq((left, right, filtersLeft), (right, left, filtersRight))
      (scan, column, passed) <- scans(filtered, keys, Nil)
    } yield KeyFlow(join, key, scan, column, passed.exists(_.isInstanceOf[Exchange]))
  }

  /**
   * Each scan with its column and the nodes above it. Rows that the scan drops must change only rows
   * that the join drops.
   */
  private def scans(
      column: Column,
      joinKeys: Seq[Expression],
      passed: List[SparkPlan]): Seq[(NativeScanNode, String, List[SparkPlan])] = column.node match {
    case NativeScanNode(scan) =>
      scan.stored.lift(column.position).map(stored => (scan, stored.name, passed)).toSeq
    case node
        if needsEveryRow.getOrElseUpdate(
          Id(node),
          node.expressions.exists(Errors.needsEveryRow(_, isAnsi))) =>
      Nil
    // A file that is left to Spark is not filtered, so a group that the join drops can have any values.
    case Aggregation(_, results)
        if !(results ++ joinKeys ++ passed.flatMap(operands)).forall(Errors.takesAnyValue) =>
      Nil
    case union: UnionExec =>
      union.children.flatMap(child =>
        scans(Column(child, child.output(column.position)), joinKeys, union :: passed))
    case node => below(column).flatMap(scans(_, joinKeys, node :: passed))
  }
}

private[joins] object KeyFlows {

  /** A null-aware join's keys filter neither side. */
  object EquiJoin {
    def unapply(node: SparkPlan): Option[BaseJoinExec] = Some(node).collect {
      case join: BroadcastHashJoinExec if !join.isNullAwareAntiJoin => join
      case join: SortMergeJoinExec => join
      case join: ShuffledHashJoinExec => join
    }
  }

  /** Its keys and its results. */
  object Aggregation {
    def unapply(node: SparkPlan): Option[(Seq[NamedExpression], Seq[NamedExpression])] =
      Some(node).collect {
        case ours: PartialAggregateExec => (ours.groups, ours.output)
        case sparks: BaseAggregateExec if isPlain(sparks) =>
          (sparks.groupingExpressions, sparks.resultExpressions)
      }

    private def isPlain(node: SparkPlan) = node match {
      case _: HashAggregateExec | _: ObjectHashAggregateExec | _: SortAggregateExec => true
      case _ => false
    }
  }

  /** The column, and those below it that each have all of its values. */
  def holders(column: Column): Seq[Column] = column +: below(column).flatMap(holders)

  /** What a node computes from its child's rows, without the aggregate functions themselves. */
  private def operands(node: SparkPlan): Seq[Expression] = node match {
    case aggregate: BaseAggregateExec =>
      val ofRows =
        aggregate.aggregateExpressions.filter(call => call.mode == Partial || call.mode == Complete)
      aggregate.groupingExpressions ++ aggregate.resultExpressions ++ ofRows.flatMap(call =>
        call.aggregateFunction.children ++ call.filter)
    case _ => node.expressions
  }

  /** Columns of the node's children. Each row of the node comes from rows that have its value in them. */
  private def below(column: Column): Seq[Column] = {
    val Column(node, attribute) = column
    def ofChild(same: Option[Attribute]) = same.map(Column(node.children.head, _)).toSeq
    node match {
      case project: ProjectExec => ofChild(definition(attribute, project.projectList))
      case Aggregation(keys, results) =>
        ofChild(definition(attribute, results).flatMap(definition(_, keys)))
      case _: FilterExec | _: SortExec | _: BroadcastExchangeExec => ofChild(Some(attribute))
      // Where other shuffles send a row depends on the other rows.
      case shuffle: ShuffleExchangeExec
          if shuffle.outputPartitioning.isInstanceOf[HashPartitioning] =>
        ofChild(Some(attribute))
      case EquiJoin(join) => preserved(join, attribute) ++ partners(join, attribute)
      case nullAware: BroadcastHashJoinExec => preserved(nullAware, attribute)
      case join: BroadcastNestedLoopJoinExec => preserved(join, attribute)
      case join: CartesianProductExec => preserved(join, attribute)
      case _ => Nil
    }
  }

  private def preserved(join: BaseJoinExec, attribute: Attribute) = {
    val sides = join.joinType match {
      case _: InnerLike => join.children
      case LeftOuter | LeftExistence(_) => Seq(join.left)
      case RightOuter => Seq(join.right)
      case _ => Nil
    }
    sides.filter(_.outputSet.contains(attribute)).map(Column(_, attribute))
  }

  private def partners(join: BaseJoinExec, attribute: Attribute) =
    if (join.joinType != Inner && join.joinType != LeftSemi) Nil
    else
      keyPairs(join).collect {
        case (left, right) if left.attribute.exprId == attribute.exprId => right
        case (left, right) if right.attribute.exprId == attribute.exprId => left
      }

  private def keyPairs(join: BaseJoinExec) =
    join.leftKeys.zip(join.rightKeys).flatMap { case (left, right) =>
      for (left <- sameValue(left); right <- sameValue(right))
        yield (Column(join.left, left), Column(join.right, right))
    }

  private def definition(attribute: Attribute, among: Seq[NamedExpression]) =
    among.find(_.exprId == attribute.exprId).flatMap(sameValue)

  /** Null-safe, float and collated keys arrive in other expressions, or have other types. */
  def sameValue(expression: Expression): Option[Attribute] = expression match {
    case attribute: Attribute if KeySet.supports(attribute.dataType) => Some(attribute)
    case alias: Alias => sameValue(alias.child)
    case cast: Cast if widensInteger(cast.child.dataType, cast.dataType) => sameValue(cast.child)
    case _ => None
  }

  private def widensInteger(from: DataType, to: DataType) =
    Seq(ByteType, ShortType, IntegerType, LongType).dropWhile(_ != from).contains(to)
}
