package io.sluice.spark.iceberg

import scala.collection.JavaConverters._

import org.apache.iceberg.MetadataColumns._
import org.apache.iceberg.spark.SparkUtil
import org.apache.iceberg.types.{Type, Types}
import org.apache.spark.sql.execution.datasources.parquet.ParquetUtils
import org.apache.spark.sql.types._

import io.sluice.spark.{Marks, SluiceUnsupportedException}

/** Marks Spark's read schema with the field ids and defaults of the projection that it came from. */
private[iceberg] object IcebergSchema {

  /** Those that come with each split, and the row's position. */
  private val NativeMetadata =
    Set(FILE_PATH.fieldId, SPEC_ID.fieldId, PARTITION_COLUMN_ID, ROW_POSITION.fieldId)

  def bound(schema: StructType, projection: Types.StructType): StructType =
    StructType(schema.zip(projection.fields.asScala).map { case (field, source) =>
      val id = source.fieldId
      if (metadataFieldIds.contains(id) && !NativeMetadata(id))
        throw new SluiceUnsupportedException(s"Iceberg's column ${source.name} is not native")
      val metadata =
        new MetadataBuilder().putLong(ParquetUtils.FIELD_ID_METADATA_KEY, id.toLong).build()
      val marked = field.copy(dataType = inType(field.dataType, source.`type`), metadata = metadata)
      if (id == ROW_POSITION.fieldId) Marks.role(marked, "rowIndex")
      else
        Option(source.initialDefault).fold(marked)(default =>
          Marks.default(marked, SparkUtil.internalToSpark(source.`type`, default)))
    })

  private def inType(dataType: DataType, source: Type): DataType = dataType match {
    case struct: StructType => bound(struct, source.asStructType)
    case array: ArrayType =>
      array.copy(elementType = inType(array.elementType, source.asListType.elementType))
    case MapType(key, value, hasNulls) =>
      MapType(
        inType(key, source.asMapType.keyType),
        inType(value, source.asMapType.valueType),
        hasNulls)
    case leaf => leaf
  }
}
