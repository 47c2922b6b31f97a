package io.sluice.spark.v1

import scala.util.control.NonFatal

import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat

import io.sluice.spark._

/**
 * Swaps the format inside Spark's own scan node, and takes from the Filter above it what the scan
 * evaluates exactly. Keeping the node keeps buckets, partition pruning, `_metadata` and the rest.
 * The rule is physical, because Spark plans dynamic pruning by the Filters of the logical plan.
 */
object Takeover extends Rule[SparkPlan] with PredicateHelper {
  private val EnabledKey = "spark.sluice.enabled"

  /** Spark's Parquet format equals any subclass, so what tells scans apart must be an option. */
  private val DecisionOption = "sluice.decision"

  /** A relation with this option keeps Spark's reader. */
  private[spark] val ExemptOption: String = "sluice.exempt"

  /** One hook runs without AQE, and the other early enough for EXPLAIN to show it with AQE. */
  def inject(extensions: SparkSessionExtensions): Unit = {
    extensions.injectQueryStagePrepRule(_ => this)
    extensions.injectColumnar(_ =>
      new ColumnarRule {
        override def preColumnarTransitions: Rule[SparkPlan] = Takeover
        override def postColumnarTransitions: Rule[SparkPlan] = LookAhead
      })
  }

  override def apply(plan: SparkPlan): SparkPlan = plan.transformDown {
    case project @ ProjectExec(columns, FilterExec(condition, Undecided(scan))) =>
      guarded(project)(project.copy(child = filtered(scan, Some(condition), AttributeSet(columns))))
    case filter @ FilterExec(condition, Undecided(scan)) =>
      guarded(filter)(filtered(scan, Some(condition), scan.outputSet))
    case Undecided(scan) => guarded(scan)(filtered(scan, None, scan.outputSet))
  }

  private def isEnabled: Boolean = {
    val value = conf.getConfString(EnabledKey, "true").trim
    require(
      Seq("true", "false").exists(value.equalsIgnoreCase),
      s"$EnabledKey must be true or false, not '$value'.")
    value.toBoolean
  }

  /** The rule meets its own output, and subclasses such as Delta's read in ways of their own. */
  private object Undecided {
    def unapply(plan: SparkPlan): Option[FileSourceScanExec] = plan match {
      case scan: FileSourceScanExec =>
        Some(scan).filter(_.relation.fileFormat match {
          case ours: SluiceFileFormat => ours.decision.isEmpty
          case other =>
            other.getClass == classOf[ParquetFileFormat] && isEnabled && !scan.relation.options
              .contains(ExemptOption)
        })
      case _ => None
    }
  }

  /** A vendor's Spark may differ from the one that we were built for, in ways that we cannot know. */
  private def guarded(stock: SparkPlan)(rewritten: => SparkPlan): SparkPlan =
    try rewritten
    catch {
      case deliberate: SluiceException => throw deliberate
      case failure @ (NonFatal(_) | _: LinkageError) =>
        Fallback
          .of(conf, Map.empty)
          .permit(new SluiceUnsupportedException(s"planning failed with $failure"))
        stock
    }

  /** `needed` is what the plan above the filter uses. */
  private def filtered(
      scan: FileSourceScanExec,
      condition: Option[Expression],
      needed: AttributeSet): SparkPlan = {
    val relation = scan.relation
    val site = ReadSite(relation.sparkSession, relation.options, relation.location.rootPaths)
    val query = ScanQuery(
      relation.dataSchema,
      scan.requiredSchema,
      partitionColumns = relation.partitionSchema)
    val (decision, remaining) = new ReadSpec(site, query).fallbackReason match {
      case Some(reason) => (LeftToSpark(reason), condition)
      case None =>
        val (native, remaining) =
          claim(scan, condition.toSeq.flatMap(splitConjunctivePredicates), needed)
        (native.copy(remoteRoute = site.remoteRoute), remaining)
    }
    val identity = decision match {
      case Native(claimed, _, unused, _) =>
        Json.text(Seq(Predicates.canonical(claimed), unused.toSeq.sorted))
      case LeftToSpark(reason) => reason
    }
    val format = new SluiceFileFormat(Some(decision))
    val decided = scan.copy(relation =
      relation.copy(fileFormat = format, options = relation.options + (DecisionOption -> identity))(
        relation.sparkSession))
    remaining.fold[SparkPlan](decided)(FilterExec(_, decided))
  }

  /** Also gives the condition that Spark must still apply. */
  private def claim(
      scan: FileSourceScanExec,
      conjuncts: Seq[Expression],
      needed: AttributeSet): (Native, Option[Expression]) = {
    val names = SluiceFileFormat.stored(scan.requiredSchema).fieldNames.toSet
    val stored = scan.output.take(scan.requiredSchema.size).filter(column => names(column.name))
    val asStored = AttributeMap(stored.map(column => column -> column))
    val mayDropRows = conjuncts.forall(_.deterministic) && new Pushdowns(conf).filters
    def isExact(conjunct: Expression) =
      conjunct.references.forall(asStored.contains) && Predicates.encode(conjunct).nonEmpty
    val (claimed, remaining) = conjuncts.partition(mayDropRows && isExact(_))
    val stillUsed = needed ++ AttributeSet(remaining)
    val unused =
      stored.filter(column => column.nullable && !stillUsed.contains(column)).map(_.name).toSet
    // A query may spell a name in another case than the schema does.
    def respelled(exact: Seq[Expression]) = exact.map(_.transform { case column: Attribute =>
      asStored(column)
    })
    val hints = scan.dataFilters.filter(isExact)
    (Native(respelled(claimed), respelled(hints), unused), remaining.reduceOption(And))
  }
}
