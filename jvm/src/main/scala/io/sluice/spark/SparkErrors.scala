package io.sluice.spark

import java.io.{FileNotFoundException, IOException}

import org.apache.spark.{QueryContext, SparkException}
import org.apache.spark.sql.execution.datasources.{
  DataSourceUtils,
  SchemaColumnConvertNotSupportedException
}
import org.apache.spark.sql.sluice.SparkInternals

import io.sluice.spark.jni.NativeFailure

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

/** Something is not native. It reaches users only under `spark.sluice.fallback=error`. */
final class SluiceUnsupportedException(val reason: String, val file: Option[String] = None)
    extends SluiceException(
      "SLUICE_UNSUPPORTED",
      s"Sluice cannot read ${file.getOrElse("this scan")} natively: $reason. " + s"Set ${Fallback.Key}=allow to leave it to Spark's reader.")

/** Gives each native fault the exception that Spark's own reader throws for it. */
private[spark] object SparkErrors {
  def translated[T](nativeCall: => T): T =
    try nativeCall
    catch { case failure: NativeFailure => throw translate(failure) }

  private def translate(failure: NativeFailure): Throwable = {
    val json = Json.parse(failure.getMessage)
    val (message, error) = (json.get("message").asText, json.get("error"))
    def place(name: String) = Option(error.get(name).textValue)
    def detail(name: String) = error.get("detail").get(name).asText
    error.get("kind").asText match {
      case "missing" => new FileNotFoundException(message)
      case "corrupt" => new IOException(message)
      case "incompatible" => new RuntimeException(message)
      case "overflow" => new ArithmeticException(message)
      case "mismatch" =>
        new SchemaColumnConvertNotSupportedException(
          detail("path"),
          detail("stored"),
          detail("requested"))
      case "timestampKind" => SparkInternals.otherTimestampKind(detail("as_ntz").toBoolean)
      case "variantAsStruct" => SparkInternals.invalidReadType(s"Invalid Spark read type: $message")
      case "ambiguousName" => SparkInternals.ambiguousName(detail("name"), detail("matches"))
      case "ambiguousId" => SparkInternals.ambiguousId(detail("id").toInt, detail("matches"))
      case "ancientValue" => DataSourceUtils.newRebaseExceptionInRead(detail("format"))
      case "unsupported" =>
        val reason =
          error.get("detail").asText + place("column").fold("")(name => s" (column $name)")
        new SluiceUnsupportedException(reason, place("file"))
      case "unreadable" => new SluiceException("SLUICE_UNREADABLE_COLUMN", message)
      case "storage" | "replaced" => new SluiceException("SLUICE_STORAGE_FAILED", message)
      case "outOfMemory" => new SluiceException("SLUICE_OUT_OF_MEMORY", message)
      // Spark's own exception for a kill would pass for a corrupt file.
      case "killed" => new InterruptedException(message)
      case _ => new SluiceException("SLUICE_INTERNAL_ERROR", message)
    }
  }
}
