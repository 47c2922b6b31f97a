package io.sluice.spark

import java.util.Locale

import org.apache.spark.sql.sluice.SparkInternals.bytesToString

import io.sluice.spark.jni.Json

/** Why some of `scans` scans were left to Spark, wholly or in part. `example` is a scan or a file. */
final case class ReportedReason(
    reason: String,
    remedy: String,
    scans: Long,
    bytes: Long,
    example: String)

/**
 * What Sluice has done in the queries that have ended. A scan is native if every split of it was, and
 * bytes are the size of the splits, however little of them had to be read.
 *
 * @param rowsKeptFromSpark those that scans decoded, and filtered out or aggregated
 * @param reasons the one with the most bytes first
 */
final case class Report(
    scans: Long,
    nativeScans: Long,
    bytes: Long,
    nativeBytes: Long,
    rowsKeptFromSpark: Long,
    reasons: Seq[ReportedReason]) {

  /** From 0 to 1. It is 0 if there was no scan. */
  def nativeShareOfScans: Double = nativeScans.toDouble / scans.max(1)

  def nativeShareOfBytes: Double = nativeBytes.toDouble / bytes.max(1)

  override def toString: String = if (scans == 0) "Sluice has seen no scan of files."
  else {
    def count(number: Long) = "%,d".formatLocal(Locale.ROOT, number)
    // Rounded down, so that only all is 100%.
    def percent(part: Long, whole: Long) = s"${BigInt(part) * 100 / whole.max(1)}%"
    val figures = Seq(
      s"Native scans: ${count(nativeScans)} of ${count(scans)} (${percent(nativeScans, scans)})",
      s"Native bytes: ${bytesToString(nativeBytes)} of ${bytesToString(bytes)} " +
        s"(${percent(nativeBytes, bytes)})",
      s"Rows kept from Spark: ${count(rowsKeptFromSpark)}",
      if (reasons.isEmpty) "Left to Spark: nothing" else "Left to Spark:")
    val rest = reasons.flatMap { left =>
      val scans = count(left.scans) + (if (left.scans == 1) " scan" else " scans")
      Seq(
        s"  ${bytesToString(left.bytes)} in $scans, because ${left.reason}",
        s"    Such as: ${left.example}",
        s"    Remedy: ${left.remedy}")
    }
    (figures ++ rest).mkString("\n")
  }

  /** For the Python package. */
  def json: String = Json.text(
    Json.obj(
      "scans" -> scans,
      "native_scans" -> nativeScans,
      "bytes" -> bytes,
      "native_bytes" -> nativeBytes,
      "rows_kept_from_spark" -> rowsKeptFromSpark,
      "reasons" -> reasons))
}
