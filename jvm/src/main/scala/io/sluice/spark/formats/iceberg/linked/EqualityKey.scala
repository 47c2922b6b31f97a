package io.sluice.spark.formats.iceberg.linked

import scala.collection.JavaConverters._

import org.apache.iceberg.{DeleteFile, FileContent, FileScanTask, Schema, StructLike, Table}
import org.apache.iceberg.spark.SparkSchemaUtil
import org.apache.iceberg.types.{Type, TypeUtil}

import io.sluice.spark.SluiceUnsupportedException
import io.sluice.spark.jni.Json
import io.sluice.spark.plan.{Field, Literals}

/** The columns by which some equality deletes find their rows. It may fail as unsupported. */
private[linked] final class EqualityKey(table: Table, ids: Set[Integer]) {

  /** A column that has been dropped since is found in an older schema. */
  val schema: Schema = {
    def hasAll(schema: Schema) = ids.forall(schema.findField(_) != null)
    val whole = Some(table.schema)
      .filter(hasAll)
      .orElse(table.schemas.values.asScala.toSeq.sortBy(-_.schemaId).find(hasAll))
    TypeUtil.select(whole.getOrElse(refuse("columns that no one schema has")), ids.asJava)
  }

  if (!isComparable(schema.asStruct)) refuse("floats, collections or variants")

  private val sparkType = SparkSchemaUtil.convert(schema)

  val fields: Seq[Field] = IcebergFields.of(sparkType, schema.asStruct)

  /** As the native library's literals. */
  def encode(rows: Iterable[StructLike]): Array[Byte] =
    Json.bytes(rows.iterator.map(row =>
      Literals.encode(IcebergValues.toSpark(schema.asStruct, row), sparkType)))

  private def isComparable(dataType: Type): Boolean =
    if (dataType.isStructType)
      dataType.asStructType.fields.asScala.map(_.`type`).forall(isComparable)
    else dataType.isPrimitiveType && !Set(Type.TypeID.FLOAT, Type.TypeID.DOUBLE)(dataType.typeId)

  private def refuse(what: String) =
    throw new SluiceUnsupportedException(s"equality deletes by $what are not native")
}

private[linked] object EqualityKey {
  def idsOf(deletes: DeleteFile): Option[Set[Integer]] =
    if (deletes.content == FileContent.EQUALITY_DELETES)
      Some(deletes.equalityFieldIds.asScala.toSet)
    else None

  def idsIn(task: FileScanTask): Seq[Set[Integer]] =
    task.deletes.asScala.toVector.flatMap(idsOf).distinct
}
