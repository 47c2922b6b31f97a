package io.sluice.spark

import org.apache.spark.{QueryContext, SparkException}

/**
 * A failure that `ignoreCorruptFiles` must not hide. Spark skips a file for any RuntimeException
 * or IOException, and this is neither.
 */
class SluiceException(condition: String, message: String, cause: Throwable)
    extends SparkException(
      s"[$condition] $message",
      cause,
      Some(condition),
      Map.empty[String, String],
      Array.empty[QueryContext]) {
  def this(condition: String, message: String) = this(condition, message, null)
}

/** Something is not native. It reaches users only where `spark.sluice.fallback` forbids that. */
final class SluiceUnsupportedException(val reason: String, val file: Option[String] = None)
    extends SluiceException(
      "SLUICE_UNSUPPORTED",
      s"Sluice cannot read ${file.getOrElse("this scan")} natively: $reason. " +
        "Set spark.sluice.fallback=allow to leave it to Spark's reader.")
