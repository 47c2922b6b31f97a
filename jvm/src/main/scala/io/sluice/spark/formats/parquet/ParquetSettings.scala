package io.sluice.spark.formats.parquet

import java.util.Locale

import scala.util.Try

import org.apache.spark.sql.execution.datasources.parquet.ParquetOptions
import org.apache.spark.sql.internal.SQLConf

import io.sluice.spark.formats.ReadContext
import io.sluice.spark.jni.Json
import io.sluice.spark.plan.{Dialect, Settings}

/** The settings of Spark's Parquet reader that change what it returns or skips. */
private[parquet] object ParquetSettings {

  /** By method of skipping. */
  private val Switches = Map(
    "statistics" -> "parquet.filter.stats.enabled",
    "dictionaries" -> "parquet.filter.dictionary.enabled",
    "blooms" -> "parquet.filter.bloom.enabled",
    "pages" -> "parquet.filter.columnindex.enabled")

  def matchesFieldIds(context: ReadContext): Boolean =
    context.hadoopConf.getBoolean("spark.sql.parquet.fieldId.read.enabled", false)

  def dialect(context: ReadContext): Dialect = {
    val conf = context.conf
    val options = new ParquetOptions(context.options, conf)
    // Spark takes these from the Hadoop configuration, which has the SQL settings in it too.
    def flag(key: String) = context.hadoopConf.getBoolean(key, false)
    val int96Zone =
      if (conf.isParquetINT96TimestampConversion) Some(conf.sessionLocalTimeZone) else None
    Dialect.SparkParquet(
      Json.obj(
        "matchFieldIds" -> matchesFieldIds(context),
        "ignoreMissingFieldIds" -> flag("spark.sql.parquet.fieldId.read.ignoreMissing"),
        "nullStructIfAllFieldsMissing" ->
          flag("spark.sql.legacy.parquet.returnNullStructIfAllFieldsMissing"),
        "datetimeRebase" -> rebaseMode(options.datetimeRebaseModeInRead),
        "int96Rebase" -> rebaseMode(options.int96RebaseModeInRead),
        "int96Zone" -> int96Zone,
        "verifyPageChecksums" -> flag("parquet.page.verify-checksum.enabled"),
        "binaryAsString" -> conf.isParquetBinaryAsString,
        "int96AsTimestamp" -> conf.isParquetINT96AsTimestamp,
        "inferTimestampNtz" -> conf.parquetInferTimestampNTZEnabled,
        "nanosAsLong" -> conf.legacyParquetNanosAsLong,
        "ignoreVariantAnnotation" -> flag("spark.sql.parquet.ignoreVariantAnnotation"),
        "readsShreddedVariants" -> readsShreddedVariants(conf),
        "pushdown" -> Json.obj(
          "dates" -> conf.parquetFilterPushDownDate,
          "timestamps" -> conf.parquetFilterPushDownTimestamp,
          "decimals" -> conf.parquetFilterPushDownDecimal,
          "stringPredicates" -> conf.parquetFilterPushDownStringPredicate,
          "inFilterThreshold" -> conf.parquetFilterPushDownInFilterThreshold)))
  }

  def common(context: ReadContext): Settings = {
    val conf = context.conf
    def skipsBy(method: String) =
      conf.parquetFilterPushDown && context.hadoopConf.getBoolean(Switches(method), true)
    new Settings(
      conf,
      conf.parquetVectorizedReaderBatchSize,
      skipsBy,
      conf.parquetAggregatePushDown)
  }

  /** Without a default of ours, so that it takes that of the running Spark. */
  private def readsShreddedVariants(conf: SQLConf): Boolean =
    Try(conf.getConfString("spark.sql.variant.allowReadingShredded").trim.toBoolean)
      .getOrElse(false)

  private def rebaseMode(configured: Any): String = {
    val mode = configured.toString.toUpperCase(Locale.ROOT)
    require(
      Set("EXCEPTION", "LEGACY", "CORRECTED")(mode),
      s"A rebase mode must be EXCEPTION, LEGACY or CORRECTED, not '$configured'.")
    mode
  }
}
