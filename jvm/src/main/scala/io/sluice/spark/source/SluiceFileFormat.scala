package io.sluice.spark.source

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileStatus, Path}
import org.apache.hadoop.mapreduce.Job
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.datasources.{FileFormat, OutputWriterFactory, PartitionedFile}
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sources.Filter
import org.apache.spark.sql.types.{StructField, StructType}

import io.sluice.spark.formats.{FormatReader, ReadContext, ReplacedFormat}
import io.sluice.spark.formats.parquet.WideTimestamps
import io.sluice.spark.plan.{Expr, Pushdown, Rows, ScanPlan, ScanSchema, SplitFilter}
import io.sluice.spark.read.{FileReader, FileScanMetrics}

/** What the takeover rule has decided for one scan. */
private[spark] sealed trait Decision

private[spark] object Decision {

  /** `remoteRoute` is how the files are reached, unless they are local. */
  final case class Native(plan: ScanPlan, remoteRoute: Option[String], metrics: FileScanMetrics)
      extends Decision

  final case class LeftToSpark(reason: String) extends Decision
}

/**
 * Parquet or ORC, read natively and written by Spark. It serves tables, streams and takeover. Being a
 * subclass of Parquet's format gets it nested pruning.
 */
final class SluiceFileFormat private[spark] (
    @transient
    private[spark] val decision: Option[Decision],
    @transient
    private[spark] val replaced: ReplacedFormat)
    extends ParquetFileFormat {

  /** Spark makes the format of a table by reflection. */
  def this() = this(None, FileFormats.Default)

  private[spark] def deciding(other: Decision): SluiceFileFormat =
    new SluiceFileFormat(Some(other), replaced)

  /** Until the rule has decided, only a table's options say which format it has. */
  private def replacedFor(options: Map[String, String]) =
    if (decision.isEmpty) FileFormats.of(options) else replaced

  /**
   * Names the scan's node. Spark gives filters on nested fields only to "parquet" and "orc", so
   * that stays the name unless the rule has taken them from the plan.
   */
  override def shortName(): String =
    decision.collect { case _: Decision.Native => "sluice" }.getOrElse(replaced.name)

  /** EXPLAIN shows this as the scan's format. */
  override def toString: String = decision match {
    case Some(Decision.LeftToSpark(reason)) => s"${replaced.format}, not Sluice: $reason"
    case Some(Decision.Native(plan, route, _)) =>
      "Sluice" + route.fold("")(" via " + _) + plan.reducing
    case _ => "Sluice"
  }

  override def inferSchema(
      session: SparkSession,
      options: Map[String, String],
      files: Seq[FileStatus]): Option[StructType] =
    replacedFor(options).inferSchema(session, options, files)

  override def prepareWrite(
      session: SparkSession,
      job: Job,
      options: Map[String, String],
      dataSchema: StructType): OutputWriterFactory =
    WideTimestamps.prepareWrite(replacedFor(options).format, session, job, options, dataSchema)

  override def supportBatch(session: SparkSession, schema: StructType): Boolean =
    replaced.format.supportBatch(session, schema)

  override def isSplitable(
      session: SparkSession,
      options: Map[String, String],
      path: Path): Boolean =
    replaced.format.isSplitable(session, options, path)

  override def metadataSchemaFields: Seq[StructField] = replaced.format.metadataSchemaFields

  override def fileConstantMetadataExtractors: Map[String, PartitionedFile => Any] =
    replaced.format.fileConstantMetadataExtractors

  /** Any ColumnVector, so that a file that falls back can return Spark's own. */
  override def vectorTypes(
      required: StructType,
      partitions: StructType,
      conf: SQLConf): Option[Seq[String]] = None

  override def buildReaderWithPartitionValues(
      session: SparkSession,
      dataSchema: StructType,
      partitionSchema: StructType,
      requiredSchema: StructType,
      filters: Seq[Filter],
      options: Map[String, String],
      hadoopConf: Configuration): PartitionedFile => Iterator[InternalRow] = {
    val replaced = replacedFor(options)
    def sparks = replaced.format.buildReaderWithPartitionValues(
      session,
      dataSchema,
      partitionSchema,
      requiredSchema,
      filters,
      options,
      hadoopConf)
    val reader = new FormatReader(replaced, new ReadContext(session, options, Nil, hadoopConf))
    val schema = ScanSchema(dataSchema, requiredSchema, partitions = partitionSchema)
    def hints = filters
      .flatMap(new SourceFilters(replaced.stored(requiredSchema)).expression(_))
      .flatMap(Expr.predicate)
    def following(plan: ScanPlan) = {
      val returnsBatches = options.get(FileFormat.OPTION_RETURNING_BATCH).contains("true")
      val isSparksOwn = !plan.isNative && plan.filters.isEmpty
      val metrics = decision.collect { case native: Decision.Native => native.metrics }
        .getOrElse(FileScanMetrics.onStage(plan, session))
      if (isSparksOwn && (reader.isColumnar(plan) || !returnsBatches))
        FileReader.counted(sparks, plan.fallbackReason.mkString, metrics)
      else FileReader(reader.forTasks(plan, metrics.leftSplits), returnsBatches, metrics, session)
    }
    decision match {
      case None => following(Pushdown.plan(reader, schema, SplitFilter(hints = hints)))
      case Some(Decision.LeftToSpark(_)) => sparks
      case Some(Decision.Native(plan, _, _)) if plan.outputSchema == Rows.schema(schema) =>
        following(Pushdown.atLaunch(plan, reader, hints))
      // Another extension's rule has changed the scan's columns since.
      case Some(Decision.Native(plan, _, _)) =>
        following(Pushdown.plan(reader, schema, SplitFilter(plan.filters, hints = hints)))
    }
  }

  /** A decision is compared through the relation's options: see `FileTakeover`. */
  override def equals(other: Any): Boolean = other match {
    case that: SluiceFileFormat =>
      replaced.format == that.replaced.format && that.replaced.format == replaced.format
    case _ => false
  }

  override def hashCode(): Int = getClass.hashCode()
}
