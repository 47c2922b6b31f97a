package io.sluice.spark.plan

import scala.collection.JavaConverters._
import scala.util.Try

import org.apache.commons.lang3.reflect.MethodUtils
import org.apache.spark.sql.types.{Metadata, StructField, StructType}

import io.sluice.spark.SluiceUnsupportedException
import io.sluice.spark.jni.{Json, Variants}

/** In the place of a variant, Spark may ask for a struct with a field for each path that a query uses. */
private[plan] object Extractions {
  private val KnownKeys = Set("path", "failOnError", "timeZoneId")

  /** None for any other field. It may fail as unsupported. */
  def of(field: StructField): Option[Origin.Extracted] =
    Some(field.metadata).filter(_.contains(Variants.MetadataKey)).map { metadata =>
      val request = metadata.getMetadata(Variants.MetadataKey)
      Json.parse(request.json).fieldNames.asScala.find(!KnownKeys(_)).foreach { key =>
        throw new SluiceUnsupportedException(s"a variant's field with $key is not native")
      }
      Origin
        .Extracted(path(metadata), request.getBoolean("failOnError"), StructType(Seq(field)).json)
    }

  /** By Spark's own parser, whose grammar varies by release. Each segment wraps a key or an index. */
  private def path(metadata: Metadata): Seq[Any] = Try {
    val requests = Class.forName("org.apache.spark.sql.execution.datasources.VariantMetadata")
    val request = MethodUtils.invokeStaticMethod(requests, "fromMetadata", metadata)
    val segments = MethodUtils.invokeMethod(request, "parsedPath").asInstanceOf[Array[AnyRef]]
    segments.toSeq.map(_.asInstanceOf[Product].productElement(0))
  }.getOrElse(throw new SluiceUnsupportedException("a path into a variant is not valid"))
}
