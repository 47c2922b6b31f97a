package io.sluice.spark

import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.execution.datasources.FileFormat
import org.apache.spark.sql.sluice.SparkInternals

import io.sluice.spark.storage.{CompactConfiguration, FileAccess, Storage}

/** A scan as the driver has planned it: native, or else left to Spark for a reason. */
private[spark] final class ReadSpec(
    site: ReadSite,
    val query: ScanQuery,
    replaced: ReplacedFormat) {
  private val conf = site.session.sessionState.conf
  private val fallback = Fallback.of(conf, site.options)

  Placeholders.refuse(query.valuesRead, query.tableSchema, conf.resolver)

  private val isVectorized = replaced.isVectorized(site.session, query.sparksColumns)

  private lazy val bound = query.copy(columns = replaced.bound(query.columns))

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
    // Its row reader has rules of its own, for types in Parquet and for maps in ORC.
    if (!replaced.format.supportBatch(site.session, query.sparksColumns)) {
      throw new SluiceUnsupportedException("Spark's vectorized reader is off for these columns")
    }
    if (conf.getConfString("spark.sql.files.archive.reader.enabled", "false").toBoolean) {
      throw new SluiceUnsupportedException("files in archives are not native")
    }
    NativeScan.accepted(replaced.request(site, bound))
  }

  def forTasks(): TaskSpec = {
    val read = replaced.format.buildReaderWithPartitionValues(
      site.session,
      replaced.tableSchema(query),
      query.partitionColumns,
      SparkReader.schemaFor(query),
      replaced
        .conditions(site, if (request.isRight) bound else query)
        .filter(SparkReader.skipsRightly(_, query.tableSchema))
        .flatMap(SparkInternals.sourceFilter),
      site.options + (FileFormat.OPTION_RETURNING_BATCH -> isVectorized.toString),
      new CompactConfiguration(site.hadoopConf))
    val sparkReader =
      new SparkReader(query, read, isVectorized, replaced.batchRows(conf))
    val storage =
      Storage(site.session, site.hadoopConf, new FileSourceOptions(site.options).ignoreCorruptFiles)
    TaskSpec(query, request.toOption, replaced.access(storage), fallback, sparkReader)
  }
}

/**
 * What each task needs of a [[ReadSpec]]. With no `request`, Spark reads every file.
 *
 * @param returnsDeletedRows whether the replaced reader does, for a Filter to drop, as Delta's does
 */
private[spark] final case class TaskSpec(
    query: ScanQuery,
    request: Option[Array[Byte]],
    files: FileAccess,
    fallback: Fallback,
    sparkReader: SparkReader,
    returnsDeletedRows: Boolean = true)
