package io.sluice.spark.jni

import java.io.{ByteArrayOutputStream, DataOutputStream}
import java.math.BigInteger
import java.nio.ByteBuffer

import scala.collection.JavaConverters._
import scala.util.Try

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, Cast, EvalMode}
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** Spark's own casts of variants, for the native library. Spark 3.5 has no such classes to name. */
private[spark] object Variants {

  /** In the metadata of a field that Spark has pushed into the scan of a variant. */
  val MetadataKey: String = "__VARIANT_METADATA_KEY"

  private lazy val variantType = DataType.fromDDL("variant")
  private lazy val variantValue = Class
    .forName("org.apache.spark.unsafe.types.VariantVal")
    .getConstructor(classOf[Array[Byte]], classOf[Array[Byte]])

  /** As the native library's `VariantCasts` describes it. */
  def tryCast(cast: String, question: Array[Byte]): Array[Byte] = {
    val castFrom = castsOf(Json.parse(cast), EvalMode.TRY)
    val (ofVariant, ofString) = (castFrom(variantType), castFrom(StringType))
    val (parts, answers) = (ByteBuffer.wrap(question), new ByteArrayOutputStream)
    val out = new DataOutputStream(answers)
    def nextPart() = {
      val part = new Array[Byte](parts.getInt)
      parts.get(part)
      part
    }
    while (parts.hasRemaining) {
      val (value, metadata) = (nextPart(), nextPart())
      val result =
        if (metadata.isEmpty) ofString.eval(InternalRow(UTF8String.fromBytes(value)))
        else ofVariant.eval(InternalRow(variantValue.newInstance(value, metadata)))
      if (result == null) out.writeInt(-1)
      else {
        val bytes = bytesOf(result, ofVariant.dataType)
        out.writeInt(bytes.length)
        out.write(bytes)
      }
    }
    answers.toByteArray
  }

  /** What Spark throws for the strict cast that a native fault describes. */
  def castError(fault: JsonNode): Option[Throwable] = {
    def bytes(name: String) = Json.byteArray(fault.get(name))
    val value = variantValue.newInstance(bytes("value"), bytes("metadata"))
    Try(
      castsOf(fault.get("cast"), EvalMode.ANSI)(variantType).eval(
        InternalRow(value))).failed.toOption
  }

  private def castsOf(cast: JsonNode, mode: EvalMode.Value): DataType => Cast = {
    val field = DataType.fromJson(cast.get("field").asText).asInstanceOf[StructType].head
    val zone = field.metadata.getMetadata(MetadataKey).getString("timeZoneId")
    val target = cast.get("place").asScala.foldLeft(field.dataType) {
      case (struct: StructType, position) => struct(position.asInt).dataType
      case (array: ArrayType, _) => array.elementType
      case (map, _) => map.asInstanceOf[MapType].valueType
    }
    from => Cast(BoundReference(0, from, nullable = false), target, Some(zone), mode)
  }

  private def bytesOf(value: Any, dataType: DataType): Array[Byte] = (value, dataType) match {
    case (text: UTF8String, _) => text.getBytes
    case (bytes: Array[Byte], _) => bytes
    case (decimal: Decimal, declared: DecimalType) =>
      decimal.toJavaBigDecimal.setScale(declared.scale).unscaledValue.toByteArray
    case (flag: Boolean, _) => Array[Byte](if (flag) 1 else 0)
    case (number: Number, FloatType | DoubleType) =>
      bytesOf(java.lang.Double.doubleToRawLongBits(number.doubleValue), LongType)
    case _ => BigInteger.valueOf(value.asInstanceOf[Number].longValue).toByteArray
  }
}
