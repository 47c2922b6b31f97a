package io.sluice.spark.plan

import org.apache.spark.sql.catalyst.expressions.{Descending, NullsFirst, SortOrder}
import org.apache.spark.sql.types._

import io.sluice.spark.jni.Json

/** What a scan makes of the rows that pass its filters. */
private[spark] sealed trait Output extends Serializable {
  def schema(scan: ScanSchema): StructType

  /** For each column of `schema`, its position among the partition values if it is one of them. */
  def partitionPositions(scan: ScanSchema): Seq[Option[Int]]

  /** The stored fields that it reads, beyond the scan's columns. */
  def dataPaths: Seq[Seq[String]]

  def encoded: Any
}

private[spark] sealed trait RowOutput extends Output {
  override def schema(scan: ScanSchema): StructType =
    StructType(scan.columns ++ scan.metadata ++ scan.partitions)

  override def partitionPositions(scan: ScanSchema): Seq[Option[Int]] =
    Seq.fill(scan.columns.size + scan.metadata.size)(None) ++ scan.partitions.indices.map(Some(_))

  override def dataPaths: Seq[Seq[String]] = Nil
}

private[spark] case object Rows extends RowOutput {
  override def encoded: Any = "rows"
}

/**
 * At least the rows that are among the first in an order. Spark still sorts them.
 *
 * @param key the first of the sort keys
 * @param keepsTies whether there are further keys
 * @param maySkip false if a row that is not read might have raised an error in a filter
 */
private[spark] final case class Top(
    rows: Int,
    key: Expr,
    isDescending: Boolean,
    nullsFirst: Boolean,
    keepsTies: Boolean,
    maySkip: Boolean)
    extends RowOutput {

  override def encoded: Any = Json.obj(
    "top" -> Json.obj(
      "rows" -> rows,
      "key" -> key.raw,
      "isDescending" -> isDescending,
      "nullsFirst" -> nullsFirst,
      "keepsTies" -> keepsTies,
      "maySkip" -> maySkip))

  override def toString: String = s"top $rows by $key ${if (isDescending) "DESC" else "ASC"}"
}

private[spark] object Top {

  /** With more, nearly every batch has a winner, and reading twice would gain nothing. */
  private val MostRows = 10000

  def of(
      rows: Int,
      key: Expr,
      order: SortOrder,
      keepsTies: Boolean,
      maySkip: Boolean): Option[Top] =
    if (rows < 1 || rows > MostRows || key.columns.isEmpty) None
    else
      Some(
        Top(
          rows,
          key,
          order.direction == Descending,
          order.nullOrdering == NullsFirst,
          keepsTies,
          maySkip))
}

/** Partial rows of an aggregation: the groups, then the functions. */
private[spark] final case class Aggregates(
    groups: Seq[Aggregates.Input],
    functions: Seq[Aggregates.Call])
    extends Output {

  /** A top-level group keeps its name, so that partitions can still be pruned by it. */
  override def schema(scan: ScanSchema): StructType = StructType(
    groups.map(group => StructField(group.name, group.dataType)) ++ functions.zipWithIndex.map {
      case (call, n) => StructField(s"$call#$n", call.resultType)
    })

  override def partitionPositions(scan: ScanSchema): Seq[Option[Int]] = {
    val ofGroups = groups.map(group =>
      if (group.isPartition) Some(scan.partitions.fieldIndex(group.name)) else None)
    ofGroups ++ functions.map(_ => None)
  }

  override def dataPaths: Seq[Seq[String]] =
    (groups ++ functions.flatMap(_.input)).filterNot(_.isPartition).map(_.path)

  /** A partition column is the same for a whole split, so it is no group there. */
  override def encoded: Any = {
    val keys = groups.filterNot(_.isPartition)
    val positions = Iterator.from(keys.size)
    val inputs = (keys ++ functions.flatMap(_.input)).map(input =>
      Json.obj("column" -> input.path) -> input.dataType)
    val calls = functions.toVector.map {
      case Aggregates.Call(_, None) => "countRows"
      case Aggregates.Call("sum", _) => Json.obj("sumInParts" -> positions.next())
      case Aggregates.Call(function, _) => Json.obj(function -> positions.next())
    }
    Json.obj("aggregates" -> Aggregates.aggregation(inputs, keys.indices, calls))
  }

  override def toString: String =
    functions.mkString("[", ", ", "]") + groups.map(_.name).mkString(" by [", ", ", "]")
}

private[spark] object Aggregates {

  /** The native library's `Aggregation`. Groups and functions name their inputs by position. */
  def aggregation(inputs: Seq[(Any, DataType)], groups: Seq[Int], functions: Seq[Any]): Any =
    Json.obj(
      "inputs" -> inputs.map { case (value, dataType) =>
        Seq(value, FieldType.of(dataType).encoded)
      },
      "groups" -> groups,
      "functions" -> functions)

  final case class Input(path: Seq[String], dataType: DataType, isPartition: Boolean) {
    def name: String = path.mkString(".")
  }

  /** `count`, `min`, `max` or `sum`. Only `count` may lack an input. */
  final case class Call(function: String, input: Option[Input]) {

    /** Spark casts a partial sum of decimals to the column's type, so each is made to fit that. */
    def resultType: DataType = (function, input.map(_.dataType)) match {
      case ("min" | "max", Some(dataType)) => dataType
      case ("sum", Some(decimal: DecimalType)) => decimal
      case _ => LongType
    }

    override def toString: String = s"$function(${input.fold("*")(_.name)})"
  }
}
