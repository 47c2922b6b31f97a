package io.sluice.spark.delta

import org.apache.spark.sql.catalyst.expressions.{Attribute, EqualTo, Literal}
import org.apache.spark.sql.delta.DeltaParquetFileFormat
import org.apache.spark.sql.delta.DeltaParquetFileFormat.{
  IS_ROW_DELETED_COLUMN_NAME,
  ROW_INDEX_COLUMN_NAME
}
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.types._

import io.sluice.spark.{Marks, ReplacedFormat, SluiceUnsupportedException}
import io.sluice.spark.storage.{FileAccess, Storage}

/**
 * What Delta's format adds to Spark's. Delta marks deleted rows in a column and filters by it.
 * Sluice drops those rows instead, so that the column is a constant.
 */
private final class DeltaFormat(
    delta: DeltaParquetFileFormat,
    columns: Set[String],
    filtersDeletedRows: Boolean)
    extends ReplacedFormat(delta) {

  override def bound(schema: StructType): StructType = {
    doubt.foreach(reason => throw new SluiceUnsupportedException(reason))
    StructType(
      super.bound(DeltaFormat.mapped(schema, delta.prepareSchemaForRead(schema))).map { field =>
        if (field.name == IS_ROW_DELETED_COLUMN_NAME) Marks.constant(field, 0) else field
      })
  }

  override def access(storage: Storage): FileAccess = delta.tablePath match {
    case Some(table) if columns(IS_ROW_DELETED_COLUMN_NAME) => new DeletionVectors(storage, table)
    case _ => storage
  }

  private def doubt: Option[String] = {
    val unknown = delta.protocol.readerFeatureNames.diff(DeltaFormat.KnownFeatures)
    if (unknown.nonEmpty) Some(s"Delta's table feature ${unknown.min} is unknown")
    else if (columns(ROW_INDEX_COLUMN_NAME)) Some("Delta numbers the rows itself")
    else if (columns(
        IS_ROW_DELETED_COLUMN_NAME) && !(filtersDeletedRows && delta.tablePath.nonEmpty))
      Some("Delta asks for deleted rows too")
    else None
  }
}

/** For a release whose classes may mean something else. */
private final class UnknownDelta(delta: DeltaParquetFileFormat) extends ReplacedFormat(delta) {
  override def bound(schema: StructType): StructType = throw new SluiceUnsupportedException(
    s"Delta ${io.delta.VERSION} is not one of ${DeltaFormat.KnownLines.mkString(" and ")}")
}

private[spark] object DeltaFormat {
  private[delta] val KnownLines = Seq("3.3", "4.4")

  /** Those that Sluice reads, or that concern only the log. A shredded variant falls back by file. */
  private val KnownFeatures = Set(
    "catalogManaged",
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
    if (!KnownLines.exists(line => io.delta.VERSION.startsWith(s"$line."))) new UnknownDelta(delta)
    else new DeltaFormat(delta, scan.requiredSchema.fieldNames.toSet, filtersDeletedRows)
  }

  /** Keeps the query's names, so that filters need no renaming and errors name what the user wrote. */
  private def mapped(logical: StructType, physical: StructType): StructType = {
    def inType(types: (DataType, DataType)): DataType = types match {
      case (struct: StructType, stored: StructType) => mapped(struct, stored)
      case (array: ArrayType, stored: ArrayType) =>
        array.copy(elementType = inType(array.elementType -> stored.elementType))
      case (MapType(key, value, hasNulls), stored: MapType) =>
        MapType(inType(key -> stored.keyType), inType(value -> stored.valueType), hasNulls)
      case (leaf, _) => leaf
    }
    StructType(logical.zip(physical).map { case (field, stored) =>
      Marks
        .storedName(stored.copy(field.name, inType(field.dataType -> stored.dataType)), stored.name)
    })
  }
}
