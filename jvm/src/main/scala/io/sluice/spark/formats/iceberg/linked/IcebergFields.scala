package io.sluice.spark.formats.iceberg.linked

import scala.collection.JavaConverters._

import org.apache.iceberg.MetadataColumns._
import org.apache.iceberg.types.{Type, Types}
import org.apache.spark.sql.catalyst.expressions.Literal
import org.apache.spark.sql.types._

import io.sluice.spark.SluiceUnsupportedException
import io.sluice.spark.plan.{Field, FieldType, Origin}

/** Spark's read schema, with the field ids and defaults of the projection that it came from. */
private[linked] object IcebergFields {

  /** The ids of the columns of row lineage, which older releases have no names for. */
  val RowId: Int = Int.MaxValue - 107
  val LastUpdated: Int = Int.MaxValue - 108

  /** Those that come with each split, and the row's position. */
  private val NativeMetadata =
    Set(
      FILE_PATH.fieldId,
      SPEC_ID.fieldId,
      PARTITION_COLUMN_ID,
      ROW_POSITION.fieldId,
      RowId,
      LastUpdated)

  def of(schema: StructType, projection: Types.StructType): Seq[Field] =
    schema.zip(projection.fields.asScala).map { case (field, source) =>
      val id = source.fieldId
      if (metadataFieldIds.contains(id) && !NativeMetadata(id))
        throw new SluiceUnsupportedException(s"Iceberg's column ${source.name} is not native")
      val default = Option(source.initialDefault).map(value =>
        Literal(IcebergValues.toSpark(source.`type`, value), field.dataType))
      val origin = id match {
        case RowId | LastUpdated => Origin.Inherited(addsPosition = id == RowId)
        case _ if id == ROW_POSITION.fieldId => Origin.RowIndex
        case _ => Origin.Stored(default = default)
      }
      Field(field.name, typeOf(field.dataType, source.`type`), field.nullable, Some(id), origin)
    }

  private def typeOf(dataType: DataType, source: Type): FieldType = dataType match {
    case struct: StructType => FieldType.Struct(of(struct, source.asStructType))
    case ArrayType(element, _) => FieldType.Array(typeOf(element, source.asListType.elementType))
    case MapType(key, value, _) =>
      FieldType.Map(
        typeOf(key, source.asMapType.keyType),
        typeOf(value, source.asMapType.valueType))
    case leaf => FieldType.of(leaf)
  }
}
