package io.sluice.spark.joins

import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, SparkPlan}
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.internal.SQLConf

import io.sluice.spark.plan.{JoinFilter, Optimizations, Streams}
import io.sluice.spark.takeover.{Guard, NativeScanNode}

/** Gives native scans the keys of their joins' other sides, and has them aggregate by those. Its rules follow those of `Takeover`. */
object JoinFilters {
  def inject(extensions: SparkSessionExtensions): Unit = {
    extensions.injectQueryStagePrepRule(_ => new Rewrite(AcrossStages(_, _)))
    extensions.injectQueryStagePrepRule(_ => KeepListings)
    injectForEachStage(extensions, (plan, conf) => SparkBlooms(WithinStage(plan, conf), conf))
    injectForEachStage(extensions, GroupsBelowJoins(_, _))
  }

  private def injectForEachStage(
      extensions: SparkSessionExtensions,
      rewrite: (SparkPlan, SQLConf) => SparkPlan): Unit =
    extensions.injectColumnar(_ =>
      new ColumnarRule {
        override def preColumnarTransitions: Rule[SparkPlan] = new Rewrite(rewrite)
      })

  private final class Rewrite(rewrite: (SparkPlan, SQLConf) => SparkPlan) extends Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan =
      if (Streams.isPlanningBatch || !plan.exists(mayJoin)) plan
      else Guard(plan)(if (new Optimizations(conf).joins) rewrite(plan, conf) else plan)

    private def mayJoin(node: SparkPlan) =
      node.isInstanceOf[BaseJoinExec] || node.subqueries.nonEmpty
  }

  /**
   * It has no `Guard`, because the stock plan could read a file whose keys a filter lacks. It only
   * repeats what `Listings.pin` has done under one.
   */
  private object KeepListings extends Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan =
      Round.latest(plan).fold(plan)(_.listings.keep(plan))
  }

  private[joins] def added(scan: NativeScanNode, filters: Seq[JoinFilter]): SparkPlan = {
    val known = scan.plan.joinFilters
    def source(filter: JoinFilter) = (filter.column, filter.origin, filter.subquery)
    val others = filters.filterNot(filter => known.exists(source(_) == source(filter)))
    val node =
      if (others.isEmpty) scan.node
      else scan.withPlan(scan.plan.copy(joinFilters = known ++ others))
    node.copyTagsFrom(scan.node)
    node
  }
}
