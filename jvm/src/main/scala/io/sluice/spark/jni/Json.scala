package io.sluice.spark.jni

import java.nio.charset.StandardCharsets.UTF_8

import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import com.fasterxml.jackson.module.scala.DefaultScalaModule

/** Messages to and from the native library, through the Jackson that Spark ships. */
private[spark] object Json {
  private val mapper = new ObjectMapper().registerModule(DefaultScalaModule)

  private val LoneSurrogate = """\p{Cs}""".r

  def obj(fields: (String, Any)*): Map[String, Any] = fields.toMap

  /** UTF-8 has no place for half a surrogate pair, which a name may have. */
  def bytes(value: Any): Array[Byte] =
    LoneSurrogate.replaceAllIn(text(value), "\ufffd").getBytes(UTF_8)

  def text(value: Any): String = mapper.writeValueAsString(value)

  def parse(text: String): JsonNode = mapper.readTree(text)

  /** From an array of numbers. It is null for null. */
  def byteArray(array: JsonNode): Array[Byte] =
    if (array.isNull) null else Array.tabulate(array.size)(array.get(_).asInt.toByte)
}
