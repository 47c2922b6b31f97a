package io.sluice.spark.plan

import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.StructType

import io.sluice.spark.jni.Library

/** What planning needs to know of the reader that a scan would have without Sluice. */
private[spark] trait ReplacedReader {
  def conf: SQLConf

  def fallback: Fallback

  /** It fails as unsupported if that reader would read these fields in a way that is not native. */
  def dialect(schema: ScanSchema): Dialect

  /** How to find each of these columns in a file. It may fail as unsupported. */
  def fields(columns: StructType): Seq[Field]

  def settings: Settings
}

/**
 * The conjuncts of a filter, by who applies them.
 *
 * @param residual those that Spark must still apply
 * @param hints conditions that the filter implies, by which data may be skipped
 */
private[spark] final case class SplitFilter(
    pushed: Seq[Expr] = Nil,
    residual: Seq[Expression] = Nil,
    hints: Seq[Expr] = Nil)

/** Decides what a scan takes over from Spark: for the source, takeover and Iceberg alike. */
private[spark] object Pushdown {

  /**
   * A step of its own, because Spark asks a source about filters before it names the columns.
   *
   * @param stored the columns that files hold, which alone can be tested
   * @param skipBy the conditions by which the replaced reader would skip
   */
  def split(
      conjuncts: Seq[Expression],
      stored: Seq[Attribute],
      skipBy: Seq[Expression],
      mayDropRows: Boolean,
      conf: SQLConf): SplitFilter = {
    val (isAnsi, hasKernels) = (conf.ansiEnabled, new Optimizations(conf).expressions)
    def test(shallow: Expression) = Expr.withNamesOf(stored, shallow).flatMap(Expr.predicate)
    def exact(shallow: Expression) =
      test(shallow).orElse(if (hasKernels) Expr.total(shallow, stored) else None)
    // With rand() among them, the answer depends on which rows each conjunct meets, and in what order.
    val pushes = mayDropRows && conjuncts.forall(_.deterministic)
    // A conjunct that comes after one that may fail must not hide that one's error.
    val early =
      if (!conjuncts.exists(Errors.mayFail(_, isAnsi))) None
      else
        Some(ComputedFilter.inSparksOrder(conjuncts).takeWhile(!Errors.mayFail(_, isAnsi)))
    val pushed = conjuncts.map { conjunct =>
      val isEarly = early.forall(_.exists(_ eq conjunct))
      if (pushes && isEarly) Conditions.balanced(conjunct).flatMap(exact) else None
    }
    val hints = skipBy.flatMap(Conditions.balanced(_)).flatMap(test)
    val residual = conjuncts.zip(pushed).collect { case (conjunct, None) => conjunct }
    SplitFilter(pushed.flatten, residual, hints)
  }

  /** For the conjuncts that Spark applies, in its order. All must be deterministic. */
  def computed(residual: Seq[Expression], stored: Seq[Attribute], conf: SQLConf): ComputedFilter = {
    val optimizations = new Optimizations(conf)
    if (optimizations.filters && optimizations.expressions)
      ComputedFilter.of(residual, stored, conf.ansiEnabled)
    else ComputedFilter()
  }

  def plan(
      replaced: ReplacedReader,
      required: ScanSchema,
      filter: SplitFilter,
      output: Output = Rows,
      limit: Option[Int] = None): ScanPlan = {
    val schema = required.alsoReading(output.dataPaths ++ filter.pushed.flatMap(_.columns))
    Placeholders.refuse(schema.valuesRead, schema.table, replaced.conf.resolver)
    orLeftToSpark(replaced, ScanPlan(schema, filter.pushed, filter.hints, output, limit, _)) {
      val dialect = replaced.dialect(schema)
      ScanPlan.Native(schema.inputs(replaced.fields(schema.fileSchema)), dialect, replaced.settings)
    }
  }

  /**
   * Spark's file scan reads its settings only when it is launched, and may by then know more
   * conditions, such as the results of subqueries.
   */
  def atLaunch(plan: ScanPlan, replaced: ReplacedReader, hints: Seq[Expr]): ScanPlan =
    plan.native.fold(
      _ => plan,
      planned =>
        orLeftToSpark(replaced, native => plan.copy(hints = plan.hints ++ hints, native = native))(
          planned.copy(dialect = replaced.dialect(plan.schema), settings = replaced.settings)))

  private def orLeftToSpark(
      replaced: ReplacedReader,
      planWith: Either[String, ScanPlan.Native] => ScanPlan)(native: => ScanPlan.Native) = {
    val attempt = replaced.fallback.attempt {
      SluiceConf.check(replaced.conf)
      val plan = planWith(Right(native))
      plan.request.foreach(Library.checkSupported)
      plan
    }
    attempt.fold(reason => planWith(Left(reason)), identity)
  }
}
