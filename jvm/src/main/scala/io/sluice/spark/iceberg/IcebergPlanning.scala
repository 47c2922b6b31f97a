package io.sluice.spark.iceberg

import scala.collection.JavaConverters._

import com.fasterxml.jackson.databind.util.RawValue
import org.apache.iceberg._
import org.apache.iceberg.encryption.PlaintextEncryptionManager
import org.apache.iceberg.hadoop.HadoopInputFile
import org.apache.iceberg.mapping.NameMappingParser
import org.apache.iceberg.spark.{SparkReadOptions, SparkSQLProperties}
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.connector.read.Scan
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.internal.SQLConf

import _root_.io.sluice.spark._
import _root_.io.sluice.spark.orc.OrcSettings
import _root_.io.sluice.spark.storage.Route

/** Decides on the driver whether a scan that Iceberg has planned is native, and with what request. */
private[iceberg] object IcebergPlanning {
  private val KnownLine = "1.12"
  private val NewestFormat = 3
  private val NativeFormats = Set(FileFormat.PARQUET, FileFormat.ORC)

  /** Also gives the conjuncts that Spark must still apply. It may fail as unsupported. */
  def native(
      node: BatchScanExec,
      demand: Demand,
      options: Map[String, String],
      fallback: Fallback): (Scan, Seq[Expression]) = {
    if (!IcebergBuild.version.startsWith(s"$KnownLine."))
      refuse(s"Iceberg ${IcebergBuild.version} is not $KnownLine")
    val scan = new Hidden.Scan(node.scan)
    // Its rows come from manifests, which are not ours to read.
    if (scan.table.isInstanceOf[BaseMetadataTable])
      (new LeftToIceberg(node.scan, "it is a metadata table"), demand.conjuncts)
    else {
      val (conf, projection, formats) = (SQLConf.get, scan.projection, checkedFormats(scan))
      if (formats.exists(isVectorizationOff(_, options, conf, scan.table)))
        refuse("Iceberg's vectorized reader is off")
      val columns = IcebergSchema.bound(node.scan.readSchema, projection.asStruct)
      val stored = node.output.zip(projection.columns.asScala).collect {
        case (column, field) if !MetadataColumns.metadataFieldIds.contains(field.fieldId) => column
      }
      val (claim, remaining) = demand.claim(stored, demand.conjuncts.takeWhile(_.deterministic))
      val query =
        ScanQuery(
          columns,
          columns,
          filters = claim.filters,
          hints = claim.hints,
          unused = claim.unused)
      val readers = new IcebergReaders(
        query,
        request(query, scan.table, formats, conf),
        fallback,
        Route.choice(conf),
        conf.parquetVectorizedReaderBatchSize)
      (new NativeIcebergScan(node.scan, claim, readers), remaining)
    }
  }

  private def request(query: ScanQuery, table: Table, formats: Set[FileFormat], conf: SQLConf) = {
    val mapping = Option(table.properties.get(TableProperties.DEFAULT_NAME_MAPPING))
      .map(json => new RawValue(NameMappingParser.toJson(NameMappingParser.fromJson(json))))
    val reader = "iceberg" -> Json.obj("nameMapping" -> mapping)
    val pushesDown = formats.forall(format =>
      if (format == FileFormat.ORC) conf.orcFilterPushDown else conf.parquetFilterPushDown)
    val settings =
      ScanRequest.batching(conf, conf.parquetVectorizedReaderBatchSize, _ => pushesDown)
    NativeScan.accepted(ScanRequest(query, conf, settings, reader))
  }

  /** By the user's word, in Iceberg's order of precedence. For ORC it is also off by default. */
  private def isVectorizationOff(
      format: FileFormat,
      options: Map[String, String],
      conf: SQLConf,
      table: Table) = {
    val property =
      if (format == FileFormat.ORC) TableProperties.ORC_VECTORIZATION_ENABLED
      else TableProperties.PARQUET_VECTORIZATION_ENABLED
    options
      .get(SparkReadOptions.VECTORIZATION_ENABLED)
      .orElse(Option(conf.getConfString(SparkSQLProperties.VECTORIZATION_ENABLED, null)))
      .orElse(Option(table.properties.get(property)))
      .exists(!_.equalsIgnoreCase("true"))
  }

  private def checkedFormats(scan: Hidden.Scan): Set[FileFormat] = {
    val format = TableUtil.formatVersion(scan.table)
    if (format > NewestFormat) refuse(s"Iceberg's format version $format is unknown")
    if (!scan.table.encryption.isInstanceOf[PlaintextEncryptionManager])
      refuse("the table is encrypted")
    val files = scan.tasks.map(checkedFile).toVector
    // Iceberg gives ORC's library the configuration with which it opens a file.
    files.find(_.format == FileFormat.ORC).map(scan.table.io.newInputFile(_: DataFile)).foreach {
      case hadoop: HadoopInputFile => OrcSettings.checkForIceberg(hadoop.getConf)
      case _ =>
    }
    files.map(_.format).toSet
  }

  private def checkedFile(task: ScanTask): DataFile = task match {
    case task: FileScanTask if !task.isDataTask =>
      if (!NativeFormats(task.file.format)) refuse(s"${task.file.format} files are not native")
      if (task.file.keyMetadata != null) refuse("the table is encrypted")
      if (task.deletes.asScala.exists(_.content != FileContent.POSITION_DELETES))
        refuse("equality deletes are not native")
      task.file
    case _ => refuse("it is not a scan of data files")
  }

  private def refuse(reason: String) = throw new SluiceUnsupportedException(reason)
}
