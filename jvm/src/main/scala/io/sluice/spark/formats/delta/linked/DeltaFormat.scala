package io.sluice.spark.formats.delta.linked

import org.apache.spark.sql.catalyst.expressions.{Attribute, EqualTo, Literal}
import org.apache.spark.sql.delta.DeltaParquetFileFormat
import org.apache.spark.sql.delta.DeltaParquetFileFormat.{
  IS_ROW_DELETED_COLUMN_NAME,
  ROW_INDEX_COLUMN_NAME
}
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.types._

import io.sluice.spark.SluiceUnsupportedException
import io.sluice.spark.formats.{Releases, ReplacedFormat}
import io.sluice.spark.formats.delta.WithDeletionVectors
import io.sluice.spark.formats.parquet.ParquetFormat
import io.sluice.spark.plan.{Field, FieldType, Origin}
import io.sluice.spark.storage.{FileAccess, Storage}

/**
 * What Delta's format adds to Spark's. Delta marks deleted rows in a column and filters by it.
 * Sluice drops those rows instead, so that the column is a constant.
 */
private final class DeltaFormat(
    delta: DeltaParquetFileFormat,
    columns: Set[String],
    filtersDeletedRows: Boolean)
    extends ParquetFormat(delta) {

  override def fields(required: StructType): Seq[Field] = {
    Releases.Delta.lineOf(io.delta.VERSION)
    fallbackReason.foreach(reason => throw new SluiceUnsupportedException(reason))
    DeltaFormat.withLogicalNames(super.fields(required), required).map { field =>
      if (field.name != IS_ROW_DELETED_COLUMN_NAME) field
      else field.copy(origin = Origin.Constant(Literal(0.toByte)))
    }
  }

  override protected def physical(required: StructType): StructType =
    delta.prepareSchemaForRead(required)

  override def access(storage: Storage): FileAccess = delta.tablePath match {
    case Some(table) if columns(IS_ROW_DELETED_COLUMN_NAME) =>
      new WithDeletionVectors(storage, table)
    case _ => storage
  }

  private def fallbackReason: Option[String] = {
    val dropsDeletedRows = filtersDeletedRows && delta.tablePath.nonEmpty
    val unknown = delta.protocol.readerFeatureNames.diff(DeltaFormat.KnownFeatures)
    if (unknown.nonEmpty) Some(s"Delta's table feature ${unknown.min} is unknown")
    else if (columns(ROW_INDEX_COLUMN_NAME)) Some("Delta numbers the rows itself")
    else if (columns(IS_ROW_DELETED_COLUMN_NAME) && !dropsDeletedRows)
      Some("Delta asks for deleted rows too")
    else None
  }
}

private object DeltaFormat {

  /** Those that Sluice reads, or that concern only the log. */
  private val KnownFeatures = Set(
    "catalogManaged",
    "catalogOwned-preview",
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantShredding",
    "variantShredding-preview",
    "variantType",
    "variantType-preview")

  def apply(scan: FileSourceScanExec): ReplacedFormat = {
    val delta = scan.relation.fileFormat.asInstanceOf[DeltaParquetFileFormat]
    val filtersDeletedRows = scan.dataFilters.exists {
      case EqualTo(column: Attribute, Literal(0, ByteType)) =>
        column.name == IS_ROW_DELETED_COLUMN_NAME
      case _ => false
    }
    new DeltaFormat(delta, scan.requiredSchema.fieldNames.toSet, filtersDeletedRows)
  }

  /** Keeps the query's names, so that filters need no renaming and errors name what the user wrote. */
  private def withLogicalNames(physical: Seq[Field], logical: StructType): Seq[Field] = {
    def inType(stored: FieldType, dataType: DataType): FieldType = (stored, dataType) match {
      case (FieldType.Struct(fields), struct: StructType) =>
        FieldType.Struct(withLogicalNames(fields, struct))
      case (FieldType.Array(element), array: ArrayType) =>
        FieldType.Array(inType(element, array.elementType))
      case (FieldType.Map(key, value), map: MapType) =>
        FieldType.Map(inType(key, map.keyType), inType(value, map.valueType))
      case _ => stored
    }
    physical.zip(logical).map { case (field, column) =>
      val origin = field.origin match {
        case stored: Origin.Stored => stored.copy(name = Some(field.name))
        case other => other
      }
      field.copy(column.name, inType(field.dataType, column.dataType), origin = origin)
    }
  }
}
