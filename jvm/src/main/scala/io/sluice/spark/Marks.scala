package io.sluice.spark

import org.apache.spark.sql.types.{MetadataBuilder, StructField}

/** What the native library's `schema.rs` looks for in a field's metadata. */
private[spark] object Marks {

  /** The native library's `Role`. */
  def role(field: StructField, role: String): StructField = put(field, "sluice.role", role)

  def storedName(field: StructField, name: String): StructField =
    put(field, "sluice.storedName", name)

  /** The value in a file that lacks the field. */
  def default(field: StructField, value: Any): StructField =
    put(field, "sluice.default", Json.text(Literals.encode(value, field.dataType)))

  /** The value in every file. */
  def constant(field: StructField, value: Any): StructField =
    put(field, "sluice.constant", Json.text(Literals.encode(value, field.dataType)))

  private def put(field: StructField, key: String, text: String) = field.copy(metadata =
    new MetadataBuilder().withMetadata(field.metadata).putString(key, text).build())
}
