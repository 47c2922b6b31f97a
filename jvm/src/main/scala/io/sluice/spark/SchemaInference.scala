package io.sluice.spark

import java.io.IOException

import scala.util.{Failure, Success, Try}

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileStatus, Path}
import org.apache.parquet.HadoopReadOptions
import org.apache.parquet.hadoop.{Footer, ParquetFileReader}
import org.apache.parquet.hadoop.util.HadoopInputFile
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.execution.datasources.parquet._
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sluice.SparkInternals
import org.apache.spark.sql.types.{DataType, StructType}
import org.apache.spark.util.SerializableConfiguration
import org.slf4j.LoggerFactory

/** Spark's schema inference, and our own footer reader for each file on which that fails. */
private[spark] object SchemaInference {
  private val log = LoggerFactory.getLogger(getClass.getName.stripSuffix("$"))

  def infer(
      session: SparkSession,
      options: Map[String, String],
      files: Seq[FileStatus]): Option[StructType] = {
    // Spark would take a valid file that it cannot open for a corrupt one, and skip it.
    val strict = options.filter(!_._1.equalsIgnoreCase("ignoreCorruptFiles")) +
      ("ignoreCorruptFiles" -> "false")
    Try(ParquetUtils.inferSchema(session, strict, files)) match {
      case Success(schema) => schema
      case Failure(sparksError) => fileByFile(session, options, files, sparksError)
    }
  }

  private def fileByFile(
      session: SparkSession,
      options: Map[String, String],
      files: Seq[FileStatus],
      sparksError: Throwable): Option[StructType] = {
    val conf = session.sessionState.conf
    val parquetOptions = new ParquetOptions(options, conf)
    val hadoopConf = session.sessionState.newHadoopConfWithOptions(options)
    val request = ScanRequest(new StructType(), conf, options, hadoopConf)
    val (storage, shippedConf) = (Storage.of(hadoopConf), new SerializableConfiguration(hadoopConf))
    val paths = filesToRead(files.map(_.getPath), parquetOptions.mergeSchema, conf).map(_.toUri)
    val tasks = paths.size.min(session.sparkContext.defaultParallelism).max(1)
    val settings = conf.getAllConfs
    val inferred = session.sparkContext.parallelize(paths, tasks).mapPartitions { uris =>
      val taskConf = new SQLConf()
      settings.foreach { case (key, value) => taskConf.setConfString(key, value) }
      val converter = new ParquetToSparkSchemaConverter(taskConf)
      val schemas = uris.map(new Path(_)).map { path =>
        Try(withSpark(path, shippedConf.value, converter)).toOption
          .orElse(natively(path, storage, request))
      }
      schemas.toVector.distinct.iterator
    }.collect()
    if (inferred.contains(None) && !parquetOptions.ignoreCorruptFiles) throw sparksError
    inferred.toSeq.flatten.reduceOption { (left, right) =>
      def aligned(schema: StructType, other: StructType) = Placeholders
        .adopt(schema, other, conf.resolver)
      val alignedRight = aligned(right, left)
      SparkInternals.merge(aligned(left, alignedRight), alignedRight, conf.caseSensitiveAnalysis)
    }
  }

  /** Spark's choice: every file when merging, and else a summary file or the first of the data. */
  private def filesToRead(paths: Seq[Path], merges: Boolean, conf: SQLConf): Seq[Path] = {
    val sorted = paths.sortBy(_.toString)
    def named(name: String) = sorted.filter(_.getName == name)
    val (metadata, common) = (named("_metadata"), named("_common_metadata"))
    val data = sorted.diff(metadata ++ common)
    if (!merges) (common ++ metadata ++ data).take(1)
    else data.filterNot(_ => conf.isParquetSchemaRespectSummaries) ++ metadata ++ common
  }

  private def withSpark(
      path: Path,
      hadoopConf: Configuration,
      converter: ParquetToSparkSchemaConverter): StructType = {
    val options = HadoopReadOptions.builder(hadoopConf, path).build()
    val reader = ParquetFileReader.open(HadoopInputFile.fromPath(path, hadoopConf), options)
    try ParquetFileFormat.readSchemaFromFooter(new Footer(path, reader.getFooter), converter)
    finally reader.close()
  }

  /** None if the file is corrupt or out of the native library's reach. */
  private def natively(path: Path, storage: Storage, request: Array[Byte]): Option[StructType] = {
    val scan = new NativeScan(request)
    try {
      val json = scan.inferSchema(storage.split(path, 0, 0))
      Some(Placeholders.foundIn(DataType.fromJson(json).asInstanceOf[StructType], path.toString))
    } catch {
      case failure @ (_: IOException | _: SluiceUnsupportedException) =>
        log.warn(s"Cannot infer a schema from $path: ${failure.getMessage}")
        None
    } finally scan.close()
  }
}
