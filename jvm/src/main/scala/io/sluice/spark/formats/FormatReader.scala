package io.sluice.spark.formats

import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.execution.datasources.FileFormat
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sluice.SparkInternals
import org.apache.spark.sql.types.StructType

import io.sluice.spark.SluiceUnsupportedException
import io.sluice.spark.plan._
import io.sluice.spark.read.{LeftSplitsAccumulator, SparkReader, SplitReaders}
import io.sluice.spark.storage.{CompactConfiguration, Storage}

/** A file format's reader, as one scan would have it. */
private[spark] final class FormatReader(val replaced: ReplacedFormat, val context: ReadContext)
    extends ReplacedReader {
  private val session = context.session

  override val conf: SQLConf = context.conf

  override lazy val fallback: Fallback = Fallback.of(conf, context.options)

  override def dialect(schema: ScanSchema): Dialect = {
    // Its row reader has rules of its own, for types in Parquet and for maps in ORC.
    if (!replaced.format.supportBatch(session, schema.sparksColumns))
      throw new SluiceUnsupportedException("Spark's vectorized reader is off for these columns")
    if (conf.getConfString("spark.sql.files.archive.reader.enabled", "false").toBoolean)
      throw new SluiceUnsupportedException("files in archives are not native")
    replaced.dialect(context, schema)
  }

  override def fields(columns: StructType): Seq[Field] = replaced.fields(columns)

  override def settings: Settings = replaced.settings(context)

  def isColumnar(plan: ScanPlan): Boolean = plan.isNative || isVectorized(plan) && plan.isPlain

  def forTasks(plan: ScanPlan, leftSplits: LeftSplitsAccumulator.OfTask): SplitReaders = {
    val skipsCorruptFiles = new FileSourceOptions(context.options).ignoreCorruptFiles
    val storage = Storage(session, context.hadoopConf, skipsCorruptFiles)
    SplitReaders(plan, replaced.access(storage), fallback, sparkReader(plan), leftSplits)
  }

  private def isVectorized(plan: ScanPlan) =
    replaced.isVectorized(session, plan.schema.sparksColumns)

  private def sparkReader(plan: ScanPlan) = {
    val schema = plan.schema
    val conditions =
      if (replaced.bindsFiltersRightly(context, schema)) plan.filters ++ plan.hints else Nil
    val read = replaced.format.buildReaderWithPartitionValues(
      session,
      replaced.tableSchema(schema),
      schema.partitions,
      SparkReader.schemaFor(schema),
      conditions
        .map(_.catalyst)
        .filter(SparkReader.skipsRightly(_, schema.table))
        .flatMap(SparkInternals.sourceFilter),
      context.options + (FileFormat.OPTION_RETURNING_BATCH -> isVectorized(plan).toString),
      new CompactConfiguration(context.hadoopConf))
    new SparkReader(plan, read, isVectorized(plan), replaced.batchRows(conf))
  }
}
