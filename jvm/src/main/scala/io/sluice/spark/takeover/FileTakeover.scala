package io.sluice.spark.takeover

import org.apache.spark.SparkContext
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, Expression}
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}

import io.sluice.spark.formats.{FormatReader, ReadContext}
import io.sluice.spark.formats.delta.DeltaLibrary
import io.sluice.spark.plan.{ScanSchema, SluiceConf}
import io.sluice.spark.read.FileScanMetrics
import io.sluice.spark.source.{Decision, FileFormats, SluiceFileFormat}

/** Takeover of a scan of Spark's Parquet or ORC format or of Delta's, by swapping the format. */
private[spark] object FileTakeover {

  /** Spark's Parquet format equals any subclass, so what tells scans apart must be an option. */
  private val DecisionOption = "sluice.decision"

  private val DeltaOptionProperty = "sluice.deltaOption"

  def isUndecided(scan: FileSourceScanExec): Boolean = scan.relation.fileFormat match {
    case ours: SluiceFileFormat => ours.decision.isEmpty
    case other =>
      (FileFormats.of(scan.relation).nonEmpty || DeltaLibrary.isDelta(other)) &&
      Takeover.wants(options(scan))
  }

  /**
   * Gives an option to each Delta scan that this thread plans meanwhile, unless that has a value of
   * its own. Nothing else reaches the scans that a change feed makes while it is being planned.
   */
  def withDeltaOption[T](context: SparkContext, option: Option[(String, String)])(body: => T): T = {
    option.foreach { case (key, value) =>
      context.setLocalProperty(DeltaOptionProperty, s"$key=$value")
    }
    try body
    finally context.setLocalProperty(DeltaOptionProperty, null)
  }

  private[takeover] def options(scan: FileSourceScanExec): Map[String, String] = {
    val relation = scan.relation
    Option(relation.sparkSession.sparkContext.getLocalProperty(DeltaOptionProperty))
      .filter(_ => DeltaLibrary.isDelta(relation.fileFormat))
      .map(_.split('='))
      .collect {
        case Array(key, value) if !relation.options.contains(key) =>
          relation.options + (key -> value)
      }
      .getOrElse(relation.options)
  }

  private[takeover] def isOfSource(scan: SparkPlan): Boolean = scan match {
    case files: FileSourceScanExec => files.relation.fileFormat.isInstanceOf[SluiceFileFormat]
    case _ => false
  }

  private[takeover] def decide(
      scan: FileSourceScanExec,
      above: FilterAbove,
      isInPlan: Boolean = true): (SparkPlan, Seq[Expression]) = {
    val (relation, session) = (scan.relation, scan.relation.sparkSession)
    val replaced =
      FileFormats.of(relation).getOrElse(DeltaLibrary.of(relation.fileFormat).replacedFormat(scan))
    val context = ReadContext(session, options(scan), relation.location.rootPaths)
    val reader = new FormatReader(replaced, context)
    val schema =
      ScanSchema(relation.dataSchema, scan.requiredSchema, partitions = relation.partitionSchema)
    val names = replaced.stored(scan.requiredSchema).fieldNames.toSet
    val stored = scan.output.take(scan.requiredSchema.size).filter(column => names(column.name))
    val planned = reader.fallback
      .attempt(if (!isOfSource(scan)) SluiceConf.Enabled.requireValid(reader.conf))
      .flatMap(_ => above.pushInto(reader, schema, stored, scan.dataFilters))
    val (decision, residual) = planned match {
      case Left(reason) => (Decision.LeftToSpark(reason), above.conjuncts)
      case Right((plan, residual)) =>
        val metrics =
          if (isInPlan) FileScanMetrics.onNode(plan, session) else FileScanMetrics.none(session)
        (Decision.Native(plan, context.remoteRoute, metrics), residual)
    }
    (decided(scan, new SluiceFileFormat(Some(decision), replaced)), residual)
  }

  /** Another scan of a native scan's files, for one column. The others may come as NULL. */
  def reading(scan: FileSourceScanExec, column: Attribute): SparkPlan = {
    val relation = scan.relation
    val format = relation.fileFormat.asInstanceOf[SluiceFileFormat].replaced.format
    val stock = scan.copy(relation = relation.copy(fileFormat = format)(relation.sparkSession))
    decide(stock, FilterAbove(scan.dataFilters, AttributeSet(column)), isInPlan = false)._1
  }

  private[takeover] def decided(scan: FileSourceScanExec, format: SluiceFileFormat): SparkPlan = {
    val identity = format.decision.map {
      case Decision.LeftToSpark(reason) => DecisionOption -> reason
      case native: Decision.Native => DecisionOption -> native.plan.identity
    }
    val relation = scan.relation
    val ours =
      relation.copy(fileFormat = format, options = options(scan) ++ identity)(relation.sparkSession)
    SluiceFileScan(scan.copy(relation = ours))
  }
}
