package io.sluice.spark.takeover

import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec

import io.sluice.spark.plan.{Conditions, FallbackListener, SluiceConf}

/**
 * Swaps the reader inside Spark's scan node, and takes from the Filter above it what the scan
 * evaluates exactly. Keeping the node keeps buckets, partition pruning, `_metadata` and the rest.
 * The rule is physical, because Spark plans dynamic pruning by the Filters of the logical plan.
 */
object Takeover extends Rule[SparkPlan] {

  /** A relation with this option keeps its own reader. */
  private[spark] val ExemptOption: String = "sluice.exempt"

  /** Gives the new scan, and the conjuncts that Spark must still apply. */
  private type Decide = FilterAbove => (SparkPlan, Seq[Expression])

  /** One hook runs without AQE, and the other early enough for EXPLAIN to show it with AQE. */
  def inject(extensions: SparkSessionExtensions): Unit = {
    extensions.injectPreCBORule(_ => VariantFields)
    extensions.injectQueryStagePrepRule(_ => this)
    extensions.injectQueryStagePrepRule(_ => NotNative)
    extensions.injectColumnar(_ =>
      new ColumnarRule {
        override def preColumnarTransitions: Rule[SparkPlan] = Takeover
        override def postColumnarTransitions: Rule[SparkPlan] = AfterTransitions
      })
  }

  private object AfterTransitions extends Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan =
      NotNative(AboveScan(UnsafeRows(Fields(MicroBatches(plan)))))
  }

  override def apply(plan: SparkPlan): SparkPlan = {
    val reductions = new Reductions(conf).rule
    withNativeScans(plan).transformUp {
      case node if reductions.isDefinedAt(node) => Guard(node)(reductions(node))
    }
  }

  private def withNativeScans(plan: SparkPlan) = plan.transformDown {
    case project @ ProjectExec(columns, filter @ FilterExec(_, Undecided(decide))) =>
      Guard.ofScan(project)(project.copy(child = filtered(decide, filter, AttributeSet(columns))))
    case filter @ FilterExec(_, Undecided(decide)) =>
      Guard.ofScan(filter)(filtered(decide, filter, filter.outputSet))
    case scan @ (_: LeafExecNode) =>
      Undecided
        .unapply(scan)
        .fold[SparkPlan](scan)(decide =>
          Guard.ofScan(scan)(decide(FilterAbove(Nil, scan.outputSet))._1))
  }

  /** Whether a scan with these options is to be taken over. A bad setting becomes its reason. */
  private[takeover] def wants(options: Map[String, String]): Boolean =
    !options.contains(ExemptOption) &&
      (FallbackListener.of(options).nonEmpty || SluiceConf.Enabled.in(conf).getOrElse(true))

  /** The rule meets its own output, which this does not match. */
  private object Undecided {
    def unapply(plan: SparkPlan): Option[Decide] = plan match {
      case _ if NotNative.isMarked(plan) => None
      case scan: FileSourceScanExec if FileTakeover.isUndecided(scan) =>
        Some(FileTakeover.decide(scan, _))
      case scan: BatchScanExec if IcebergTakeover.isUndecided(scan.scan) =>
        Some(IcebergTakeover.decide(scan, _))
      // Spark assembles `_metadata` between a scan and its Filter, as for each deletion vector.
      case project @ ProjectExec(columns, scan: FileSourceScanExec)
          if columns.forall(_.deterministic) =>
        val computedFrom = AttributeSet(columns.filterNot(_.isInstanceOf[Attribute]))
        unapply(scan).map { decide => above =>
          val (decided, residual) = decide(above.copy(needed = above.needed ++ computedFrom))
          (project.copy(child = decided), residual)
        }
      case _ => None
    }
  }

  private def filtered(decide: Decide, filter: FilterExec, needed: AttributeSet): SparkPlan = {
    val conjuncts = Conditions.conjuncts(filter.condition)
    val (scan, residual) = decide(FilterAbove(conjuncts, needed))
    val pushed = Conditions.all(conjuncts.filter(_.isInstanceOf[IsNotNull]).diff(residual))
    val notNull = pushed.toSeq.flatMap(FilterExec(_, scan).output).filterNot(_.nullable)
    // A column that nothing reads any more is returned as NULL.
    val marked =
      withNotNull(scan, AttributeSet(notNull).intersect(needed ++ AttributeSet(residual)))
    Conditions.all(residual).fold(marked)(FilterExec(_, marked))
  }

  /**
   * A Filter tells the plan above it which columns it has cleared of NULLs, and now the scan must.
   * Two broadcasts of one table are equal only if they agree on that, and partition pruning needs them to be.
   */
  private def withNotNull(plan: SparkPlan, columns: AttributeSet): SparkPlan = {
    def marked[T <: NamedExpression](output: Seq[T]) = output.map {
      case column: AttributeReference if columns.contains(column) =>
        column.withNullability(false).asInstanceOf[T]
      case other => other
    }
    plan match {
      case scan: FileSourceScanExec => SluiceFileScan(scan.copy(output = marked(scan.output)))
      case scan: BatchScanExec => scan.copy(output = marked(scan.output))
      case ProjectExec(list, scan) => ProjectExec(marked(list), withNotNull(scan, columns))
      case other => other
    }
  }
}
