package io.sluice.spark.takeover

import scala.collection.mutable
import scala.util.Try

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.planning.PhysicalOperation
import org.apache.spark.sql.catalyst.plans.logical.{Aggregate, LogicalPlan, Project}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, LogicalRelation}
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.types.DataType

import io.sluice.spark.plan.{ColumnPath, Expr, Optimizations}

/**
 * Before 4.3, Spark pushes a variant's fields into a scan only from a Project or a Filter, and reads
 * the whole variant for an aggregate. This moves them from the aggregate into a Project.
 */
private[takeover] object VariantFields extends Rule[LogicalPlan] {
  private val PushesKey = "spark.sql.variant.pushVariantIntoScan"

  override def apply(plan: LogicalPlan): LogicalPlan =
    if (!setting(PushesKey).exists(_.equalsIgnoreCase("true")) || setting(
        s"$PushesKey.pullOutExtractions").nonEmpty) plan
    else
      plan.transformUp {
        case aggregate: Aggregate if !aggregate.isStreaming =>
          aggregate.child match {
            case PhysicalOperation(_, _, scan: LogicalRelation) if isTakenOver(scan) =>
              pulledOut(aggregate, scan.outputSet)
            case _ => aggregate
          }
      }

  /** None if this Spark does not know it. */
  private def setting(key: String) = Try(conf.getConfString(key).trim).toOption

  private def isTakenOver(scan: LogicalRelation) = scan.relation match {
    case files: HadoopFsRelation =>
      files.fileFormat.isInstanceOf[ParquetFileFormat] && Takeover.wants(files.options) &&
      new Optimizations(conf).aggregates
    case _ => false
  }

  private def pulledOut(aggregate: Aggregate, stored: AttributeSet): LogicalPlan = {
    val fields = mutable.LinkedHashMap.empty[Expression, Alias]
    def pulled(get: Get) = {
      val lenient = get.copy(failsOnError = false).expression
      fields.getOrElseUpdate(lenient.canonicalized, Alias(lenient, "_field")()).toAttribute
    }
    val rewritten = aggregate.transformExpressionsDown {
      case Get(get) if get.isOfColumn && get.variant.references.subsetOf(stored) =>
        if (!get.failsOnError || get.target == get.variant.dataType) pulled(get)
        else {
          // The scan must not raise an error for a row in which Spark would never evaluate the cast.
          val part = pulled(get.copy(target = get.variant.dataType))
          Coalesce(Seq(pulled(get), get.copy(variant = part, path = Literal("$")).expression))
        }
    }
    val kept = aggregate.child.output.filter(rewritten.references.contains)
    if (fields.isEmpty) aggregate
    else rewritten.withNewChildren(Seq(Project(kept ++ fields.values, aggregate.child)))
  }

  /** Spark's `VariantGet`, which 3.5 lacks. `original` is any one. */
  private final case class Get(
      original: Expression,
      variant: Expression,
      path: Expression,
      target: DataType,
      failsOnError: Boolean,
      zone: Option[_]) {
    def expression: Expression =
      original.makeCopy(Array(variant, path, target, Boolean.box(failsOnError), zone))

    def isOfColumn: Boolean = ColumnPath.unapply(variant).nonEmpty && path.foldable &&
      (Expr.isOrdered(target) || target == variant.dataType) && isPathValid

    /** Spark minds an invalid one only once it is evaluated, and then before it looks at the value. */
    private def isPathValid = Try(
      copy(
        variant = Cast(Literal(0), variant.dataType, Some("UTC")),
        failsOnError = false).expression.eval()).isSuccess
  }

  private object Get {
    def unapply(expression: Expression): Option[Get] = expression match {
      case Cast(Get(part), target, zone, mode)
          if part.target == part.variant.dataType && Expr.isOrdered(target) =>
        Some(part.copy(target = target, failsOnError = mode != EvalMode.TRY, zone = zone))
      case _ if expression.nodeName != "VariantGet" => None
      case _ =>
        Some(expression.productIterator.toList).collect {
          case List(
                variant: Expression,
                path: Expression,
                target: DataType,
                fails: Boolean,
                zone: Option[_]) =>
            Get(expression, variant, path, target, fails, zone)
        }
    }
  }
}
