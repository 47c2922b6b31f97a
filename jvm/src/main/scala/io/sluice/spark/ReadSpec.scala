package io.sluice.spark

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.execution.datasources.FileFormat
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.sluice.SparkInternals
import org.apache.spark.sql.types.StructType

/** Where a scan reads from and with what options, which is known before its query is. */
private[spark] final class ReadSite(
    val session: SparkSession,
    val options: Map[String, String],
    roots: Seq[Path]) {

  // As in `read.parquet`, options reach the reader's configuration with their keys in lower case.
  val hadoopConf: Configuration = session.sessionState
    .newHadoopConfWithOptions(CaseInsensitiveMap(options))
  val storage: Storage = Storage.of(hadoopConf)

  /** Why no file here can be read natively, if none can. */
  val whyUnreachable: Option[String] = {
    def whyNot(root: Path) = storage
      .whyUnsupported(root.getFileSystem(hadoopConf).makeQualified(root))
    roots.headOption.filter(_ => roots.forall(whyNot(_).nonEmpty)).flatMap(whyNot)
  }
}

/** A scan as the driver has planned it: native, or else left to Spark for a reason. */
private[spark] final class ReadSpec(site: ReadSite, val query: ScanQuery) {
  private val conf = site.session.sessionState.conf
  private val fallback = Fallback.of(conf)

  Placeholders.refuse(query.valuesRead, query.tableSchema, conf.resolver)

  /** Spark's row reader converts types by other rules, so Sluice replaces only the vectorized one. */
  private val isVectorized = new ParquetFileFormat()
    .supportBatch(site.session, StructType(query.fileSchema ++ query.partitionColumns))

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
    val whyRows = Some("Spark's vectorized reader is off for these columns")
      .filterNot(_ => isVectorized)
    whyRows.orElse(site.whyUnreachable).foreach(why => throw new SluiceUnsupportedException(why))
    val request = ScanRequest(query, conf, site.options, site.hadoopConf)
    // The native side keeps the one list of what it supports.
    new NativeScan(request).close()
    request
  }

  /** Spark's reader may skip data by `dataFilters`, whether or not the scan has claimed them. */
  def forTasks(dataFilters: Seq[Expression]): TaskSpec = {
    val read = new ParquetFileFormat().buildReaderWithPartitionValues(
      site.session,
      query.tableSchema,
      query.partitionColumns,
      SparkReader.schemaFor(query),
      dataFilters.filter(SparkReader.skipsRightly(_, query.tableSchema))
        .flatMap(SparkInternals.sourceFilter),
      site.options + (FileFormat.OPTION_RETURNING_BATCH -> isVectorized.toString),
      new Configuration(site.hadoopConf)
    )
    val sparkReader =
      new SparkReader(query, read, isVectorized, conf.parquetVectorizedReaderBatchSize)
    TaskSpec(query, request.toOption, site.storage, fallback, sparkReader)
  }
}

/** What each task needs of a [[ReadSpec]]. With no `request`, Spark reads every file. */
private[spark] final case class TaskSpec(
    query: ScanQuery,
    request: Option[Array[Byte]],
    storage: Storage,
    fallback: Fallback,
    sparkReader: SparkReader)
