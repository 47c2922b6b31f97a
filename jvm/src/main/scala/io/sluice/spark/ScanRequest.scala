package io.sluice.spark

import java.util.Locale

import com.fasterxml.jackson.databind.util.RawValue
import org.apache.hadoop.conf.Configuration
import org.apache.spark.SPARK_VERSION
import org.apache.spark.sql.catalyst.util.ResolveDefaultColumns
import org.apache.spark.sql.execution.datasources.parquet.ParquetOptions
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.StructType

import io.sluice.spark.storage.StorageSettings

/** Builds the request of the native library's `request.rs`. */
private[spark] object ScanRequest {
  val FieldIdsKey: String = "spark.sql.parquet.fieldId.read.enabled"

  /** By method of skipping. */
  private val ParquetSwitches = Map(
    "statistics" -> "parquet.filter.stats.enabled",
    "dictionaries" -> "parquet.filter.dictionary.enabled",
    "blooms" -> "parquet.filter.bloom.enabled",
    "pages" -> "parquet.filter.columnindex.enabled")

  /** For Spark's Parquet reader. */
  def parquet(
      query: ScanQuery,
      conf: SQLConf,
      options: Map[String, String],
      hadoopConf: Configuration): Array[Byte] = {
    val parquetOptions = new ParquetOptions(options, conf)
    // Spark takes these from the Hadoop configuration, which has the SQL settings in it too.
    def flag(key: String) = hadoopConf.getBoolean(key, false)
    val settings = Json.obj(
      "matchFieldIds" -> flag(FieldIdsKey),
      "ignoreMissingFieldIds" -> flag("spark.sql.parquet.fieldId.read.ignoreMissing"),
      "nullStructIfAllFieldsMissing" -> flag(
        "spark.sql.legacy.parquet.returnNullStructIfAllFieldsMissing"),
      "datetimeRebase" -> rebaseMode(parquetOptions.datetimeRebaseModeInRead),
      "int96Rebase" -> rebaseMode(parquetOptions.int96RebaseModeInRead),
      "int96Zone" -> Some(conf.sessionLocalTimeZone).filter(_ =>
        conf.isParquetINT96TimestampConversion),
      "verifyPageChecksums" -> flag("parquet.page.verify-checksum.enabled"),
      "binaryAsString" -> conf.isParquetBinaryAsString,
      "int96AsTimestamp" -> conf.isParquetINT96AsTimestamp,
      "inferTimestampNtz" -> conf.parquetInferTimestampNTZEnabled,
      "nanosAsLong" -> conf.legacyParquetNanosAsLong,
      "ignoreVariantAnnotation" -> flag("spark.sql.parquet.ignoreVariantAnnotation"),
      "aggregatesStatistics" -> conf.parquetAggregatePushDown,
      "parquetPushdown" -> Json.obj(
        "dates" -> conf.parquetFilterPushDownDate,
        "timestamps" -> conf.parquetFilterPushDownTimestamp,
        "decimals" -> conf.parquetFilterPushDownDecimal,
        "stringPredicates" -> conf.parquetFilterPushDownStringPredicate,
        "inFilterThreshold" -> conf.parquetFilterPushDownInFilterThreshold))
    def isOn(method: String) =
      conf.parquetFilterPushDown && hadoopConf.getBoolean(ParquetSwitches(method), true)
    apply(query, conf, settings ++ batching(conf, conf.parquetVectorizedReaderBatchSize, isOn))
  }

  /** Users switch a method off for Spark's reader when they distrust a file's metadata, so we do not use it. */
  def batching(conf: SQLConf, batchRows: Int, isOn: String => Boolean): Map[String, Any] = Json.obj(
    "batchRows" -> batchRows,
    "skipping" -> new Pushdowns(conf).skipping.filter(isOn),
    "skipsOnlyAsSpark" -> Streams.isPlanningBatch)

  /** `reader` is the member that names the replaced reader, unless that is Spark's for Parquet. */
  def apply(
      query: ScanQuery,
      conf: SQLConf,
      settings: Map[String, Any],
      reader: (String, Any)*): Array[Byte] = {
    Json.bytes(
      Json.obj(
        "sparkVersion" -> SPARK_VERSION,
        "schema" -> Marks.encode(withDefaults(query.nativeSchema)),
        "settings" -> (settings + ("caseSensitive" -> conf.caseSensitiveAnalysis)),
        "storage" -> StorageSettings.encoded(conf),
        "filter" -> conjunction(query.encodedFilters),
        "hint" -> conjunction(Predicates.canonical(query.hints).diff(query.encodedFilters)),
        "aggregation" -> query.aggregate.map(_.encoded),
        "limit" -> query.limit) ++ reader)
  }

  private def conjunction(encoded: Seq[String]) =
    Some(encoded).filter(_.nonEmpty).map(all => Json.obj("and" -> all.map(new RawValue(_))))

  private def rebaseMode(configured: Any): String = {
    val mode = configured.toString.toUpperCase(Locale.ROOT)
    require(
      Set("EXCEPTION", "LEGACY", "CORRECTED")(mode),
      s"A rebase mode must be EXCEPTION, LEGACY or CORRECTED, not '$configured'.")
    mode
  }

  /** Spark keeps a default as SQL text, which only it can evaluate. */
  private def withDefaults(schema: StructType): StructType = {
    val defaults = ResolveDefaultColumns.existenceDefaultValues(schema)
    StructType(schema.fields.zip(defaults).map {
      case (field, null) => field
      case (field, default) => Marks.default(field, default)
    })
  }
}
