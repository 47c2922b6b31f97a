package io.sluice.spark

import org.apache.spark.sql.Row

import io.sluice.spark.jni.Json

/** What one reader made of a query. `unmatched` counts the rows that the other did not return. */
final case class ReaderRun(
    rows: Long,
    millis: Long,
    bytesRead: Long,
    unmatched: Long,
    unmatchedExamples: Seq[Row])

/** A scan that Sluice did not read. `files` is empty if that holds for all of it. */
final case class ScanLeftToSpark(scan: String, reason: String, files: Seq[String])

/**
 * The unmatched rows may come from a second run, so a query that varies can differ and have none.
 *
 * @param isSame whether both runs gave the same rows, even if Spark's reader made both
 * @param provesNothingBecause why the two runs say nothing of Sluice
 * @param differingColumns empty if the runs gave different numbers of rows
 * @param allowances the differences that were accepted
 */
final case class Verification(
    isSame: Boolean,
    sluice: ReaderRun,
    spark: ReaderRun,
    scans: Int,
    leftToSpark: Seq[ScanLeftToSpark])(
    val provesNothingBecause: Option[String],
    val differingColumns: Seq[String],
    val allowances: Seq[String]) {

  /** Whether Sluice has read natively, and given Spark's answer. */
  def isProved: Boolean = isSame && provesNothingBecause.isEmpty

  override def toString: String = {
    val runs = Seq("Sluice" -> sluice, "Spark" -> spark)
    val figures = runs.map { case (name, run) =>
      f"$name%-6s ${run.rows}%,d rows in ${run.millis}%,d ms, ${run.bytesRead}%,d bytes read"
    }
    val differences = runs.filter(_._2.unmatched > 0).flatMap { case (name, run) =>
      s"Rows that only $name returns: ${run.unmatched}" +: run.unmatchedExamples.map("  " + _)
    }
    val fallbacks = leftToSpark.map { case ScanLeftToSpark(scan, reason, files) =>
      s"  $scan: $reason" + files.headOption.fold("")(file =>
        s" (files: ${files.size}, such as $file)")
    }
    def listed(title: String, items: Seq[String]) =
      if (items.isEmpty) Nil else Seq(items.mkString(s"$title: ", ", ", ""))
    val verdict = provesNothingBecause.map(reason => s"Nothing was proved: $reason.").toSeq ++
      (if (isProved) Seq("The answers are the same.")
       else if (isSame) Nil
       else Seq("The answers differ.")) ++
      listed("Columns that differ", differingColumns) ++ listed("Allowed for", allowances)
    val heading = s"Scans: $scans. Left to Spark, wholly or in part:"
    val left = if (fallbacks.isEmpty) Seq(s"$heading none") else heading +: fallbacks
    (if (scans == 0) verdict else verdict ++ figures ++ differences ++ left).mkString("\n")
  }

  /** For the Python package. */
  def json: String = {
    def encoded(run: ReaderRun) = Json.obj(
      "rows" -> run.rows,
      "millis" -> run.millis,
      "bytes_read" -> run.bytesRead,
      "unmatched" -> run.unmatched,
      "unmatched_examples" -> run.unmatchedExamples.map(_.toString))
    Json.text(
      Json.obj(
        "same" -> isSame,
        "sluice" -> encoded(sluice),
        "spark" -> encoded(spark),
        "scans" -> scans,
        "left" -> leftToSpark,
        "proves_nothing_because" -> provesNothingBecause,
        "differing_columns" -> differingColumns,
        "allowances" -> allowances))
  }
}
