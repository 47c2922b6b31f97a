package io.sluice.spark.formats.iceberg.linked

import scala.collection.JavaConverters._

import org.apache.iceberg._
import org.apache.iceberg.encryption.PlaintextEncryptionManager
import org.apache.iceberg.hadoop.HadoopInputFile
import org.apache.iceberg.mapping.NameMappingParser
import org.apache.iceberg.spark.{SparkReadOptions, SparkSQLProperties}
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.connector.read.{InputPartition, Scan}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.StructType

import _root_.io.sluice.spark.SluiceUnsupportedException
import _root_.io.sluice.spark.formats.Releases
import _root_.io.sluice.spark.formats.iceberg.{
  IcebergReader,
  IcebergReaderFactory,
  NativeIcebergScan
}
import _root_.io.sluice.spark.formats.orc.OrcSettings
import _root_.io.sluice.spark.plan._
import _root_.io.sluice.spark.read.LeftSplitsAccumulator
import _root_.io.sluice.spark.storage.Route

/** Judges whether a scan that Iceberg has planned can be native. */
private final class PlannedScan(
    planned: Scan,
    options: Map[String, String],
    override val fallback: Fallback,
    microBatch: Option[Seq[InputPartition]])
    extends IcebergReader {
  import PlannedScan._

  /** Iceberg 1.7 opens tables of version 3, but its reader lacks their defaults and vectors. */
  private val newestFormat = if (Releases.Iceberg.lineOf(IcebergBuild.version) == "1.7") 2 else 3

  override val conf: SQLConf = SQLConf.get

  private val scan = new Reflection.Scan(planned)
  private val batchRows = conf.parquetVectorizedReaderBatchSize

  override def isOfMetadataTable: Boolean = scan.table.isInstanceOf[BaseMetadataTable]

  override def stored(output: Seq[Attribute]): Seq[Attribute] =
    output.zip(scan.projection.columns.asScala).collect {
      case (column, field) if !MetadataColumns.metadataFieldIds.contains(field.fieldId) => column
    }

  override def dialect(schema: ScanSchema): Dialect = {
    if (formats.exists(isVectorizationOff)) refuse("Iceberg's vectorized reader is off")
    val mapping = Option(scan.table.properties.get(TableProperties.DEFAULT_NAME_MAPPING))
    Dialect.Iceberg(mapping.map(json => NameMappingParser.toJson(NameMappingParser.fromJson(json))))
  }

  override def fields(columns: StructType): Seq[Field] =
    IcebergFields.of(columns, scan.projection.asStruct)

  override def settings: Settings = {
    val pushesDown = formats.forall(format =>
      if (format == FileFormat.ORC) conf.orcFilterPushDown else conf.parquetFilterPushDown)
    new Settings(conf, batchRows, _ => pushesDown, aggregatesStatistics = false)
  }

  override def nativeScan(plan: ScanPlan): NativeIcebergScan = new NativeIcebergScan(
    planned,
    plan,
    remoteRoute,
    LeftSplitsAccumulator(SparkSession.active.sparkContext),
    new IcebergReaderFactory(_, fallback, Route.choice(conf), batchRows, _))

  /** That of the first file, unless it is local. */
  private def remoteRoute = tasks.headOption
    .map(task => InputFiles.route(scan.table.io.newInputFile(task.file), Route.choice(conf)))
    .collect {
      case Route.Hadoop(reason) => s"the FileIO, because $reason"
      case native: Route.Native => native.toString
    }

  private lazy val tasks = microBatch
    .fold(scan.tasks)(_.iterator.flatMap(new Reflection.Partition(_).tasks))
    .map(checked)
    .toVector

  /** By the user's word, in Iceberg's order of precedence. For ORC it is also off by default. */
  private def isVectorizationOff(format: FileFormat) = {
    val property =
      if (format == FileFormat.ORC) TableProperties.ORC_VECTORIZATION_ENABLED
      else TableProperties.PARQUET_VECTORIZATION_ENABLED
    options
      .get(SparkReadOptions.VECTORIZATION_ENABLED)
      .orElse(Option(conf.getConfString(SparkSQLProperties.VECTORIZATION_ENABLED, null)))
      .orElse(Option(scan.table.properties.get(property)))
      .exists(!_.equalsIgnoreCase("true"))
  }

  /** Of the scan's files. It fails as unsupported unless all of them are native. */
  private lazy val formats: Set[FileFormat] = {
    val version = scan.table match {
      case table: HasTableOperations => table.operations.current.formatVersion
      case _ => refuse("the table does not tell its format version")
    }
    if (version > newestFormat) refuse(s"Iceberg's format version $version is unknown")
    if (!scan.table.encryption.isInstanceOf[PlaintextEncryptionManager])
      refuse("the table is encrypted")
    tasks.flatMap(EqualityKey.idsIn).distinct.foreach(new EqualityKey(scan.table, _))
    val files = tasks.map(_.file)
    // Iceberg gives ORC's library the configuration with which it opens a file.
    files.find(_.format == FileFormat.ORC).map(scan.table.io.newInputFile(_: DataFile)).foreach {
      case hadoop: HadoopInputFile => OrcSettings.checkForIceberg(hadoop.getConf)
      case _ =>
    }
    files.map(_.format).toSet
  }
}

private object PlannedScan {

  private val NativeFormats = Set(FileFormat.PARQUET, FileFormat.ORC)

  private def checked(task: ScanTask): FileScanTask = task match {
    case task: FileScanTask if !task.isDataTask =>
      if (!NativeFormats(task.file.format)) refuse(s"${task.file.format} files are not native")
      if (task.file.keyMetadata != null) refuse("the table is encrypted")
      task
    case _ => refuse("it is not a scan of data files")
  }

  private def refuse(reason: String) = throw new SluiceUnsupportedException(reason)
}
