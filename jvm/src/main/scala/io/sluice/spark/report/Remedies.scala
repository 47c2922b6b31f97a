package io.sluice.spark.report

import io.sluice.spark.read.LeftSplits.OtherReasons

/** What users can do about a reason. Reasons arrive as text, from event logs too. */
private[spark] object Remedies {
  val TakeoverWasOff: String = "takeover was off"
  val OtherFormat: String = "Sluice reads Parquet and ORC, and this is "

  private val Rewrite = "Rewrite these files with Spark's own writer."

  /** By a pattern that the reason contains. The first that matches holds. */
  private val Known = Seq(
    "^spark\\.sluice\\.\\S+ must be" -> "Correct the setting.",
    "^planning failed" ->
      "Check that the jar is the one for this Spark. If it is, report the failure as a bug.",
    TakeoverWasOff -> ("Add io.sluice.spark.SluiceExtensions to spark.sql.extensions, " +
      "and leave spark.sluice.enabled true."),
    OtherFormat -> "Store the data as Parquet or ORC.",
    OtherReasons -> "See the log for each of them.",
    "Hive's SerDe" -> ("Set spark.sql.hive.convertMetastoreParquet and convertMetastoreOrc to " +
      "true. A table in another format must first be stored as Parquet or ORC."),
    "V2 file scans" -> "Put parquet and orc back into spark.sql.sources.useV1SourceList.",
    "hive\\.orc\\.OrcFileFormat" -> "Set spark.sql.orc.impl to native.",
    "Iceberg's vectorized reader is off" -> ("Set the table's read.parquet.vectorization.enabled " +
      "or read.orc.vectorization.enabled to true, and let no option switch it off."),
    "vectorized reader is off" -> ("Set enableVectorizedReader and " +
      "enableNestedColumnVectorizedReader to true, under spark.sql.parquet or spark.sql.orc."),
    "row by row" -> "Switch whole-stage codegen on, or raise spark.sql.codegen.maxFields.",
    "library did not load" ->
      "Use a jar built for this platform, and a spark.sluice.libraryDir that allows execution.",
    "files in archives" -> "Set spark.sql.files.archive.reader.enabled to false.",
    "allowReadingShredded" -> "Set spark.sql.variant.allowReadingShredded to true.",
    "CHAR and VARCHAR" -> "Set spark.sql.preserveCharVarcharTypeInfo to false.",
    "numbers the rows itself" ->
      "Set spark.databricks.delta.deletionVectors.useMetadataRowIndex to true.",
    "^\\S+ is set$" -> "Unset it, if the files can be read without it.",
    "is not one of|is unknown" -> "Use a release of Sluice that knows it.",
    "AVRO files" -> "Set the table's write.format.default to parquet, and rewrite its data files.",
    "equality deletes" -> "Compact the table, which applies its deletes to the data files.",
    "codec|encoding|footers over|chunks over|another file|schema's order|DELTA_BYTE" -> Rewrite,
    "_col|0\\.11|field ids|promotion|layout of a variant" -> Rewrite).map {
    case (pattern, remedy) => pattern.r -> remedy
  }

  def of(reason: String): String =
    Known.collectFirst { case (pattern, remedy) if pattern.findFirstIn(reason).nonEmpty => remedy }
      .getOrElse("There is none. Spark reads it, at its own speed.")

  /** Whether it is as users would expect, and so worth no warning. */
  def isExpected(reason: String): Boolean =
    reason == TakeoverWasOff || reason.startsWith(OtherFormat)
}
