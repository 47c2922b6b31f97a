package io.sluice.spark.jni

import java.io.{FileNotFoundException, IOException}

import scala.collection.JavaConverters._
import scala.util.Try

import com.fasterxml.jackson.databind.JsonNode
import org.apache.parquet.crypto.{ParquetCryptoRuntimeException, TagVerificationException}
import org.apache.spark.sql.execution.datasources.{
  DataSourceUtils,
  SchemaColumnConvertNotSupportedException
}
import org.apache.spark.sql.sluice.SparkInternals

import io.sluice.spark.{SluiceException, SluiceUnsupportedException}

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
      case "tampered" => tampered(message)
      case "crypto" => new ParquetCryptoRuntimeException(message)
      case "geometry" => geometryError(error.get("detail")).getOrElse(new RuntimeException(message))
      case "incompatible" => new RuntimeException(message)
      case "overflow" => new ArithmeticException(message)
      case "sumOverflow" => new SumOverflow(error.get("detail").asInt)
      case "mismatch" =>
        new SchemaColumnConvertNotSupportedException(
          detail("path"),
          detail("stored"),
          detail("requested"))
      case "timestampKind" => SparkInternals.otherTimestampKind(detail("as_ntz").toBoolean)
      case "variantAsStruct" => SparkInternals.invalidReadType(s"Invalid Spark read type: $message")
      case "variant" =>
        val parameters = error.get("detail").fieldNames.asScala.filter(_ != "condition")
        SparkInternals.runtimeError(
          detail("condition"),
          parameters.map(name => name -> detail(name)).toMap,
          new RuntimeException(message))
      case "variantCast" =>
        Variants.castError(error.get("detail")).getOrElse(new RuntimeException(message))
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

  /** Its constructor is private to parquet-java. */
  private def tampered(message: String): Throwable = {
    val constructor = classOf[TagVerificationException].getDeclaredConstructor(classOf[String])
    constructor.setAccessible(true)
    constructor.newInstance(message)
  }

  /** By reflection, because older Sparks lack the parser. */
  private def geometryError(fault: JsonNode): Option[Throwable] = {
    val parse = if (fault.get("is_geography").asBoolean) "stGeogFromWKB" else "stGeomFromWKB"
    val parser = Class
      .forName("org.apache.spark.sql.catalyst.util.STUtils")
      .getMethod(parse, classOf[Array[Byte]])
    Try(parser.invoke(null, Json.byteArray(fault.get("wkb")))).failed.toOption.map(_.getCause)
  }
}

/** Of the aggregate function at this position, whose own addition then raises Spark's error. */
private[spark] final class SumOverflow(val function: Int)
    extends ArithmeticException("long overflow")
