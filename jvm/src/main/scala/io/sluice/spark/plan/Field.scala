package io.sluice.spark.plan

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions.Literal
import org.apache.spark.sql.catalyst.util.ResolveDefaultColumns
import org.apache.spark.sql.execution.datasources.parquet.ParquetUtils
import org.apache.spark.sql.types._

import io.sluice.spark.SluiceUnsupportedException
import io.sluice.spark.jni.Json

/** An input of a scan, or a field inside one. */
private[spark] final case class Field(
    name: String,
    dataType: FieldType,
    nullable: Boolean,
    id: Option[Int],
    origin: Origin = Origin.Stored(),
    role: Role = Role.Output) {

  def encoded: Any = Json.obj(
    "name" -> name,
    "dataType" -> dataType.encoded,
    "nullable" -> nullable,
    "id" -> id,
    "origin" -> origin.encoded,
    "role" -> role.encoded)
}

private[spark] object Field {

  /** Of the metadata it takes only what Spark's own readers act on. It may fail as unsupported. */
  def of(field: StructField): Field = Field(
    field.name,
    FieldType.of(field.dataType),
    field.nullable,
    id(field),
    Extractions.of(field).getOrElse(Origin.Stored()))

  /** By its name and type alone, at every depth. */
  def plain(field: StructField): Field =
    Field(field.name, FieldType.of(field.dataType, plain), field.nullable, None)

  /** A table's columns. Spark keeps a default as SQL text, which only it can evaluate. */
  def withDefaults(columns: StructType): Seq[Field] =
    columns.zip(ResolveDefaultColumns.existenceDefaultValues(columns)).map {
      case (column, null) => of(column)
      case (column, default) =>
        of(column).copy(origin = Origin.Stored(default = Some(Literal(default, column.dataType))))
    }

  private def id(field: StructField): Option[Int] =
    if (!ParquetUtils.hasFieldId(field)) None
    else
      Try(ParquetUtils.getFieldId(field)).toOption.orElse(
        throw new SluiceUnsupportedException(
          s"the field id of ${field.name} is not a 32-bit integer"))
}

/** Spark's type as it is stored, with a [[Field]] for each field inside it. */
private[spark] sealed trait FieldType {
  def encoded: Any = this match {
    case FieldType.Leaf(dataType) => Json.obj("named" -> dataType.typeName)
    case FieldType.Struct(fields) => Json.obj("struct" -> fields.map(_.encoded))
    case FieldType.Array(element) => Json.obj("array" -> element.encoded)
    case FieldType.Map(key, value) => Json.obj("map" -> Seq(key.encoded, value.encoded))
  }
}

private[spark] object FieldType {
  final case class Leaf(dataType: DataType) extends FieldType
  final case class Struct(fields: Seq[Field]) extends FieldType
  final case class Array(element: FieldType) extends FieldType
  final case class Map(key: FieldType, value: FieldType) extends FieldType

  def of(dataType: DataType, field: StructField => Field = Field.of): FieldType = dataType match {
    case udt: UserDefinedType[_] => of(udt.sqlType, field)
    case struct: StructType => Struct(struct.map(field))
    case ArrayType(element, _) => Array(of(element, field))
    case MapType(key, value, _) => Map(of(key, field), of(value, field))
    case leaf => Leaf(leaf)
  }
}

/** Where a field's values come from. */
private[spark] sealed trait Origin {
  def encoded: Any = {
    def encode(literal: Literal) = Literals.encode(literal.value, literal.dataType)
    this match {
      case Origin.Stored(name, default) =>
        val missing = encode(default.getOrElse(Literal(null, NullType)))
        Json.obj("stored" -> Json.obj("name" -> name, "default" -> missing))
      case Origin.Constant(value) => Json.obj("constant" -> encode(value))
      case Origin.RowIndex => "rowIndex"
      case Origin.FileMetadata => "fileMetadata"
      case Origin.Extracted(path, failsOnError, field) =>
        Json.obj(
          "extracted" -> Json.obj("path" -> path, "failsOnError" -> failsOnError, "field" -> field))
      case Origin.Inherited(addsPosition) =>
        Json.obj("inherited" -> Json.obj("addsPosition" -> addsPosition))
    }
  }
}

private[spark] object Origin {

  /**
   * @param name in files, where that is another
   * @param default the value in a file that lacks the field
   */
  final case class Stored(name: Option[String] = None, default: Option[Literal] = None)
      extends Origin

  /** The value in every file, even one that has the field. */
  final case class Constant(value: Literal) extends Origin

  case object RowIndex extends Origin

  /** Spark's `_metadata`. */
  case object FileMetadata extends Origin

  /**
   * A part of the variant that is stored in the place of the struct around it.
   *
   * @param path of keys and indexes
   * @param field in Spark's JSON, as the only one of a struct
   */
  final case class Extracted(path: Seq[Any], failsOnError: Boolean, field: String) extends Origin

  /** Iceberg's row lineage. A NULL stands for the split's constant, to which a row's id adds its position. */
  final case class Inherited(addsPosition: Boolean) extends Origin
}

/** Why a field is read. */
private[spark] sealed abstract class Role(val encoded: String)

private[spark] object Role {
  case object Output extends Role("output")

  /** A filter or an aggregate needs it, or fields inside it. */
  case object Filter extends Role("filter")

  /** A filter only asks whether this container is NULL. */
  case object NullTest extends Role("nullTest")

  /** Nothing above the scan reads it, but it must keep its place among the columns. */
  case object Unused extends Role("unused")
}
