package io.sluice.spark.report

import io.sluice.spark.{Report, ReportedReason}
import io.sluice.spark.read.LeftSplits.OtherReasons

/** Adds up reports, in bounded memory. */
private[report] object Totals {
  val Empty: Report = Report(0, 0, 0, 0, 0, Nil)

  private val MostReasons = 50

  def reason(text: String, bytes: Long, example: String): ReportedReason =
    ReportedReason(text, Remedies.of(text), 1, bytes, example)

  def sum(left: Report, right: Report): Report = Report(
    left.scans + right.scans,
    left.nativeScans + right.nativeScans,
    left.bytes + right.bytes,
    left.nativeBytes + right.nativeBytes,
    left.rowsKeptFromSpark + right.rowsKeptFromSpark,
    ranked(left.reasons ++ right.reasons))

  private def ranked(reasons: Seq[ReportedReason]) = {
    val (largest, rest) = merged(reasons).splitAt(MostReasons)
    merged(largest ++ rest.map(_.copy(reason = OtherReasons, remedy = Remedies.of(OtherReasons))))
  }

  private def merged(reasons: Seq[ReportedReason]) = reasons
    .groupBy(_.reason)
    .values
    .map(same => same.head.copy(scans = same.map(_.scans).sum, bytes = same.map(_.bytes).sum))
    .toVector
    .sortBy(reason => (-reason.bytes, reason.reason))
}
