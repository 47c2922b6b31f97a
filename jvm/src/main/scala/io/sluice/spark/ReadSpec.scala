package io.sluice.spark

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.execution.datasources.{FileFormat, PartitionedFile}
import org.apache.spark.sql.execution.datasources.parquet.{ParquetFileFormat, ParquetReadSupport}
import org.apache.spark.sql.sources.Filter
import org.apache.spark.sql.types.StructType

/** What a scan reads, as the driver knows it. */
private[spark] final class ReadSpec(
    session: SparkSession,
    options: Map[String, String],
    roots: Seq[Path],
    dataSchema: StructType,
    readDataSchema: StructType,
    readPartitionSchema: StructType) {

  private val conf = session.sessionState.conf
  // As in `read.parquet`, options reach the reader's configuration with their keys in lower case.
  private val hadoopConf = session.sessionState
    .newHadoopConfWithOptions(CaseInsensitiveMap(options))
  private val storage = Storage.of(hadoopConf)
  private val fallback = Fallback.of(conf)

  Placeholders.refuse(readDataSchema, dataSchema, conf.resolver)

  /** Spark's row reader converts types by other rules, so Sluice replaces only the vectorized one. */
  val isVectorized: Boolean = new ParquetFileFormat()
    .supportBatch(session, StructType(readDataSchema ++ readPartitionSchema))

  /** The native request, or else why the whole scan is left to Spark. */
  private val request: Either[String, Array[Byte]] =
    try Right(checkedRequest())
    catch {
      case unsupported: SluiceUnsupportedException =>
        fallback.permit(unsupported)
        Left(unsupported.reason)
    }

  def fallbackReason: Option[String] = request.left.toOption

  private def checkedRequest(): Array[Byte] = {
    if (!isVectorized) {
      throw new SluiceUnsupportedException("Spark's vectorized reader is off for these columns")
    }
    val qualified = roots.map(root => root.getFileSystem(hadoopConf).makeQualified(root))
    val unreachable = qualified.flatMap(storage.whyUnsupported)
    if (roots.nonEmpty && unreachable.size == roots.size) {
      throw new SluiceUnsupportedException(unreachable.head)
    }
    val request = ScanRequest(readDataSchema, conf, options, hadoopConf)
    // The native side keeps the one list of what it supports.
    new NativeScan(request).close()
    request
  }

  /** `filters` only let Spark's reader skip data: the caller must still apply them. */
  def forTasks(filters: Seq[Filter]): TaskSpec = {
    val sparkReader = new ParquetFileFormat().buildReaderWithPartitionValues(
      session,
      dataSchema,
      readPartitionSchema,
      readDataSchema,
      filters,
      options + (FileFormat.OPTION_RETURNING_BATCH -> isVectorized.toString),
      hadoopConf)
    val vectorTypes = ParquetReadSupport.expandUDT(readDataSchema)
    TaskSpec(request.toOption, vectorTypes, readPartitionSchema, storage, fallback, sparkReader)
  }
}

/** What each task needs of a [[ReadSpec]]. With no `request`, Spark reads every file. */
private[spark] final case class TaskSpec(
    request: Option[Array[Byte]],
    vectorTypes: StructType,
    partitionSchema: StructType,
    storage: Storage,
    fallback: Fallback,
    sparkReader: PartitionedFile => Iterator[InternalRow])
