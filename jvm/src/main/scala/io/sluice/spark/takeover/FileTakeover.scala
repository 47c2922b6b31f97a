package io.sluice.spark.takeover

import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}

import io.sluice.spark.formats.{FormatReader, ReadContext}
import io.sluice.spark.formats.delta.DeltaLibrary
import io.sluice.spark.plan.ScanSchema
import io.sluice.spark.source.{Decision, FileFormats, SluiceFileFormat}

/** Takeover of a scan of Spark's Parquet or ORC format or of Delta's, by swapping the format. */
private[spark] object FileTakeover {

  /** Spark's Parquet format equals any subclass, so what tells scans apart must be an option. */
  private val DecisionOption = "sluice.decision"

  def isUndecided(scan: FileSourceScanExec): Boolean = scan.relation.fileFormat match {
    case ours: SluiceFileFormat => ours.decision.isEmpty
    case other =>
      (FileFormats.of(scan.relation).nonEmpty || DeltaLibrary.isDelta(other)) &&
      Takeover.wants(scan.relation.options)
  }

  private[takeover] def decide(
      scan: FileSourceScanExec,
      above: FilterAbove): (SparkPlan, Seq[Expression]) = {
    val relation = scan.relation
    val replaced =
      FileFormats.of(relation).getOrElse(DeltaLibrary.of(relation.fileFormat).replacedFormat(scan))
    val context = ReadContext(relation.sparkSession, relation.options, relation.location.rootPaths)
    val schema =
      ScanSchema(relation.dataSchema, scan.requiredSchema, partitions = relation.partitionSchema)
    val names = replaced.stored(scan.requiredSchema).fieldNames.toSet
    val stored = scan.output.take(scan.requiredSchema.size).filter(column => names(column.name))
    val (decision, residual) =
      above.pushInto(new FormatReader(replaced, context), schema, stored, scan.dataFilters) match {
        case Left(reason) => (Decision.LeftToSpark(reason), above.conjuncts)
        case Right((plan, residual)) =>
          (Decision.Native(plan, context.remoteRoute), residual)
      }
    (decided(scan, new SluiceFileFormat(Some(decision), replaced)), residual)
  }

  private[takeover] def decided(scan: FileSourceScanExec, format: SluiceFileFormat): SparkPlan = {
    val identity = format.decision.map {
      case Decision.LeftToSpark(reason) => DecisionOption -> reason
      case Decision.Native(plan, _) => DecisionOption -> plan.identity
    }
    val relation = scan.relation
    scan.copy(relation = relation.copy(fileFormat = format, options = relation.options ++ identity)(
      relation.sparkSession))
  }
}
