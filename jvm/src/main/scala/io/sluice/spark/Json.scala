package io.sluice.spark

import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import com.fasterxml.jackson.module.scala.DefaultScalaModule

/** Messages to and from the native library, through the Jackson that Spark ships. */
private[spark] object Json {
  private val mapper = new ObjectMapper().registerModule(DefaultScalaModule)

  def obj(fields: (String, Any)*): Map[String, Any] = fields.toMap

  def bytes(value: Any): Array[Byte] = mapper.writeValueAsBytes(value)

  def text(value: Any): String = mapper.writeValueAsString(value)

  def parse(text: String): JsonNode = mapper.readTree(text)
}
