package io.sluice.spark

import org.apache.spark.sql.connector.expressions.{Expression, NamedReference}
import org.apache.spark.sql.connector.expressions.aggregate._
import org.apache.spark.sql.types._

/** An aggregation of which the scan returns partial rows: the groups, then the functions. */
private[spark] final case class PartialAggregate(
    groups: Seq[PartialAggregate.Input],
    functions: Seq[PartialAggregate.Call]) {

  /** A top-level group keeps its name, so that partitions can still be pruned by it. */
  def schema: StructType = StructType(
    groups.map(group => StructField(group.name, group.dataType)) ++ functions.zipWithIndex.map {
      case (call, n) => StructField(s"$call#$n", call.resultType)
    })

  def dataPaths: Seq[Seq[String]] =
    (groups ++ functions.flatMap(_.input)).filterNot(_.isPartition).map(_.path)

  /** The native library's `Aggregation`. A partition column is the same for a whole split. */
  def encoded: Any = Json.obj(
    "groups" -> groups.filterNot(_.isPartition).map(_.path),
    "functions" -> functions.map(call =>
      call.input.fold[Any]("countRows")(input => Json.obj(call.function -> input.path))))

  override def toString: String =
    functions.mkString("[", ", ", "]") + groups.map(_.name).mkString(" by [", ", ", "]")
}

private[spark] object PartialAggregate {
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

  /** None unless the result is sure to be the one that Spark would compute from the rows. */
  def of(
      aggregation: Aggregation,
      dataSchema: StructType,
      partitionSchema: StructType): Option[PartialAggregate] = {
    def input(expression: Expression): Option[Input] = expression match {
      case reference: NamedReference =>
        val path = reference.fieldNames.toVector
        val partition = ColumnPath.fields(partitionSchema, path)
        partition
          .orElse(ColumnPath.fields(dataSchema, path))
          .map(fields => Input(path, fields.last.dataType, partition.nonEmpty))
          .filter(input => Predicates.isOrdered(input.dataType))
      case _ => None
    }
    def call(function: String, column: Expression) =
      input(column).filterNot(_.isPartition).map(input => Call(function, Some(input)))
    def isExactSum(call: Call) = call.input.map(_.dataType).forall {
      case ByteType | ShortType | IntegerType | LongType => true
      // A wider one can overflow its result, and then the order of the rows matters. Each part of a sum
      // must fit the column's type, so a narrower one takes too many parts.
      case decimal: DecimalType => decimal.precision > 3 && decimal.precision <= 28
      case _ => false
    }
    // Spark averages in doubles, which hold the sums of ints and no more. So does its optimizer
    // for decimals of up to 11 digits, which then round differently.
    def isExactAverage(call: Call) = call.input.map(_.dataType).forall {
      case decimal: DecimalType => decimal.precision > 11
      case other => other != LongType
    }
    val groups = aggregation.groupByExpressions.toVector.map(input)
    val functions = aggregation.aggregateExpressions.toVector.map {
      case _: CountStar => Some(Call("count", None))
      case count: Count if !count.isDistinct => call("count", count.column)
      case min: Min => call("min", min.column)
      case max: Max => call("max", max.column)
      case sum: Sum if !sum.isDistinct => call("sum", sum.column).filter(isExactSum)
      // Only ever asked about: Spark pushes it as a sum and a count.
      case average: Avg if !average.isDistinct =>
        call("sum", average.column).filter(isExactSum).filter(isExactAverage)
      case _ => None
    }
    val hasDistinctNames = groups.flatten.map(_.name).distinct.size == groups.size
    Some(PartialAggregate(groups.flatten, functions.flatten)).filter(_ =>
      hasDistinctNames && functions.forall(_.nonEmpty))
  }
}
