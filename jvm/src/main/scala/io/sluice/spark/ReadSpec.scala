package io.sluice.spark

import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.execution.datasources.FileFormat
import org.apache.spark.sql.execution.datasources.parquet.ParquetUtils
import org.apache.spark.sql.sluice.SparkInternals
import org.apache.spark.sql.types.StructType

import io.sluice.spark.storage.{CompactConfiguration, FileAccess, Storage}

/** A scan as the driver has planned it: native, or else left to Spark for a reason. */
private[spark] final class ReadSpec(
    site: ReadSite,
    val query: ScanQuery,
    replaced: ReplacedFormat = ReplacedFormat.Stock) {
  private val conf = site.session.sessionState.conf
  private val fallback = Fallback.of(conf, site.options)

  Placeholders.refuse(query.valuesRead, query.tableSchema, conf.resolver)

  /** Spark's row reader converts types by other rules, so Sluice replaces only the vectorized one. */
  private val isVectorized = replaced.format
    .supportBatch(site.session, StructType(query.fileSchema ++ query.partitionColumns))

  private lazy val boundColumns = replaced.bound(query.columns)

  /** The native request, or else why the whole scan is left to Spark. */
  private val request: Either[String, Array[Byte]] =
    try Right(checkedRequest())
    catch {
      case unsupported: SluiceUnsupportedException =>
        fallback.permit(unsupported)
        Left(unsupported.reason)
    }

  def fallbackReason: Option[String] = request.left.toOption

  def isColumnar: Boolean = request.isRight || isVectorized && query.isPlain

  private def checkedRequest(): Array[Byte] = {
    if (!isVectorized) {
      throw new SluiceUnsupportedException("Spark's vectorized reader is off for these columns")
    }
    if (conf.getConfString("spark.sql.files.archive.reader.enabled", "false").toBoolean) {
      throw new SluiceUnsupportedException("files in archives are not native")
    }
    val request =
      ScanRequest(query.copy(columns = boundColumns), conf, site.options, site.hadoopConf)
    // The native side keeps the one list of what it supports.
    new NativeScan(request).close()
    request
  }

  def forTasks(): TaskSpec = {
    val matchesIds =
      site.hadoopConf.getBoolean(ScanRequest.FieldIdsKey, false) && ParquetUtils.hasFieldIds(
        query.copy(columns = boundColumns).fileSchema)
    // Spark's reader binds a filter by name even when it binds the column by id.
    val conditions = if (matchesIds) Nil else query.filters ++ query.hints
    val read = replaced.format.buildReaderWithPartitionValues(
      site.session,
      query.tableSchema,
      query.partitionColumns,
      SparkReader.schemaFor(query),
      conditions
        .filter(SparkReader.skipsRightly(_, query.tableSchema))
        .flatMap(SparkInternals.sourceFilter),
      site.options + (FileFormat.OPTION_RETURNING_BATCH -> isVectorized.toString),
      new CompactConfiguration(site.hadoopConf))
    val sparkReader =
      new SparkReader(query, read, isVectorized, conf.parquetVectorizedReaderBatchSize)
    val storage =
      Storage(site.session, site.hadoopConf, new FileSourceOptions(site.options).ignoreCorruptFiles)
    TaskSpec(query, request.toOption, replaced.access(storage), fallback, sparkReader)
  }
}

/** What each task needs of a [[ReadSpec]]. With no `request`, Spark reads every file. */
private[spark] final case class TaskSpec(
    query: ScanQuery,
    request: Option[Array[Byte]],
    files: FileAccess,
    fallback: Fallback,
    sparkReader: SparkReader)
