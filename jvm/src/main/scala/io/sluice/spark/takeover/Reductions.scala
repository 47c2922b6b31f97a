package io.sluice.spark.takeover

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, AggregateFunction}
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.{
  BaseAggregateExec,
  HashAggregateExec,
  SortAggregateExec
}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{DoubleType, FloatType}

import io.sluice.spark.plan._

/**
 * Gives a native scan what stands directly on it and makes rows fewer: filters on expressions, a
 * partial aggregate, or a top-N. No rewrite depends on anything above the exchange that ends the
 * stage, so that equal exchanges stay equal.
 */
private[spark] final class Reductions(conf: SQLConf) {
  private lazy val optimizations = new Optimizations(conf)

  /** It is applied from the leaves up. */
  val rule: PartialFunction[SparkPlan, SparkPlan] = {
    case filter: FilterExec => withComputedFilter(filter).getOrElse(filter)
    case top: TakeOrderedAndProjectExec => withTop(top).getOrElse(top)
    case hash: HashAggregateExec => replaced(hash, hash.child).getOrElse(hash)
    case sorted: SortAggregateExec if sorted.groupingExpressions.isEmpty =>
      replaced(sorted, sorted.child).getOrElse(sorted)
    // Only an exchange is sure not to rely on the order of the groups.
    case exchange: ShuffleExchangeExec =>
      val unsorted = Some(exchange.child).collect { case sorted: SortAggregateExec =>
        sorted.child match {
          case sort: SortExec if !sort.global => replaced(sorted, sort.child)
          case child => replaced(sorted, child)
        }
      }
      unsorted.flatten.fold[SparkPlan](exchange)(ours => exchange.withNewChildren(Seq(ours)))
  }

  private def withComputedFilter(filter: FilterExec) = Pipeline.unapply(filter).map { pipeline =>
    val plan = pipeline.scan.plan
    // A source that feeds a join also leaves to Spark the conjuncts that it applies exactly.
    val all = Pushdown.computed(pipeline.conjuncts, pipeline.scan.stored, conf)
    val computed = all.copy(conjuncts = all.conjuncts.filterNot(conjunct =>
      plan.filters.exists(_.json == conjunct.json)))
    if (computed.identity == plan.computed.identity) filter
    else pipeline.replanned(filter, plan.withComputed(computed))
  }

  /** Only rows that reach the sort may count, so the scan must know every filter, and lose no file's rest. */
  private def withTop(node: TakeOrderedAndProjectExec) = for {
    pipeline <- Pipeline.unapply(node.child)
    scan = pipeline.scan
    if optimizations.topN && scan.plan.output == Rows && !scan.skipsCorruptFiles
    if scan.plan.computed.conjuncts.size == pipeline.conjuncts.size
    order = node.sortOrder.head
    key = pipeline.overScan(order.child)
    if optimizations.expressions || ColumnPath.unapply(key).nonEmpty
    encoded <- Expr.computed(key, scan.stored, Nil)
    mayFail = (expression: Expression) => Errors.mayFail(expression, conf.ansiEnabled)
    if pipeline.aliases.values.forall(value => value == key || !mayFail(value))
    top <- Top.of(
      node.limit,
      encoded,
      order,
      node.sortOrder.size > 1,
      !pipeline.conjuncts.exists(mayFail))
  } yield node.withNewChildren(Seq(pipeline.replanned(node.child, scan.plan.copy(output = top))))

  /** The same rows, with fewer duplicates. */
  def deduplicated(rows: SparkPlan): Option[SparkPlan] =
    grouped(rows, rows.output, Nil, Nil).map(inPlaceOf(rows))

  /** A partial aggregate that Spark has not planned. */
  def grouped(
      rows: SparkPlan,
      keys: Seq[Attribute],
      calls: Seq[AggregateExpression],
      buffers: Seq[Attribute]): Option[SparkPlan] =
    aggregate(keys ++ buffers, rows, keys, calls, keepsOverflow = false)

  private def replaced(partial: BaseAggregateExec, child: SparkPlan): Option[SparkPlan] =
    if (!Reductions.isPlainPartial(partial)) None
    else
      aggregate(
        partial.output,
        child,
        partial.groupingExpressions,
        partial.aggregateExpressions,
        storesBuffersInRows(partial)).map(inPlaceOf(partial))

  private def aggregate(
      output: Seq[Attribute],
      input: SparkPlan,
      keys: Seq[NamedExpression],
      calls: Seq[AggregateExpression],
      keepsOverflow: Boolean): Option[SparkPlan] = for {
    pipeline <- Pipeline.unapply(input)
    if optimizations.aggregates && !Streams.isPlanningBatch && pipeline.scan.node.supportsColumnar
    groups = keys.map(overScan(pipeline, _))
    functions = calls.map(call => call.withNewChildren(call.children.map(pipeline.overScan)))
    ours = PartialAggregateExec(
      pipeline.conjuncts,
      groups,
      functions.map(_.asInstanceOf[AggregateExpression]),
      keepsOverflow,
      output,
      pipeline.scan.node)
    if groups.forall(isNormalized) && ours.plan.exists(_.isNative)
    if optimizations.expressions || isOfColumns(ours)
  } yield ours

  /** With its logical link, by which AQE knows what the stage's rows are. */
  private def inPlaceOf(replaced: SparkPlan)(ours: SparkPlan) = {
    ours.copyTagsFrom(replaced)
    ours
  }

  private def overScan(pipeline: Pipeline, group: NamedExpression): NamedExpression = {
    val value =
      pipeline.overScan(Some(group).collect { case alias: Alias => alias.child }.getOrElse(group))
    if (value == group) group
    else Alias(value, group.name)(group.exprId, group.qualifier, Some(group.metadata))
  }

  /** Floats are grouped by their bits. */
  private def isNormalized(group: NamedExpression) = group match {
    case Alias(_: KnownFloatingPointNormalized, _) => true
    case _ => group.dataType != FloatType && group.dataType != DoubleType
  }

  private def isOfColumns(ours: PartialAggregateExec) =
    ours.filters.isEmpty && !ours.expressions.exists(_.exists {
      case _: Attribute | _: GetStructField | _: Literal | _: Alias | _: UnscaledValue => false
      case _: KnownFloatingPointNormalized | _: NormalizeNaNAndZero => false
      case call: AggregateExpression => call.filter.nonEmpty
      case other => !other.isInstanceOf[AggregateFunction]
    })

  /** Generated code for one group keeps its buffers in variables, and a sort keeps strings in objects. */
  private def storesBuffersInRows(partial: BaseAggregateExec) = {
    val isGenerated =
      conf.wholeStageEnabled && !WholeStageCodegenExec.isTooManyFields(conf, partial.schema)
    val buffers = partial.aggregateExpressions.flatMap(_.aggregateFunction.aggBufferAttributes)
    buffers.forall(buffer => UnsafeRow.isMutable(buffer.dataType)) &&
    (partial.groupingExpressions.nonEmpty || !isGenerated)
  }
}

private[spark] object Reductions {

  /** Whether it is a first step, which returns its keys and buffers as they are. */
  def isPlainPartial(partial: BaseAggregateExec): Boolean = {
    val buffers = partial.aggregateExpressions.flatMap(_.aggregateFunction.inputAggBufferAttributes)
    val columns = partial.groupingExpressions.map(_.toAttribute) ++ buffers
    partial.requiredChildDistributionExpressions.isEmpty && columns.nonEmpty &&
    partial.resultExpressions.map(_.exprId) == columns.map(_.exprId) &&
    partial.resultExpressions.forall(_.isInstanceOf[Attribute]) &&
    partial.expressions.forall(_.deterministic)
  }
}
