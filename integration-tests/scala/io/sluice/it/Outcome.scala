package io.sluice.it

import scala.util.control.NonFatal

import org.apache.spark.SparkThrowable
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.util.{ArrayData, MapData}
import org.apache.spark.sql.execution.{FileSourceScanExec, FilterExec, SQLExecution, SparkPlan}
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

import io.sluice.spark.source.SluiceScan
import io.sluice.spark.takeover.{JoinFilterExec, PartialAggregateExec}

/** What a query did: the rows that it returned, or the error that it raised. */
sealed trait Outcome

/** Rows as sorted text that loses nothing: not a string's bytes, nor the sign of a zero. */
final case class Answer(schema: String, rows: Seq[String])(val plan: SparkPlan) extends Outcome {
  def scans: Seq[SparkPlan] = Outcome.collectWithSubqueries(plan) {
    case scan: BatchScanExec if scan.scan.isInstanceOf[SluiceScan] => scan
  }

  def hasFilter: Boolean = Outcome.find(plan)(_.isInstanceOf[FilterExec]).nonEmpty

  def isAggregatedNatively: Boolean =
    Outcome.find(plan)(_.isInstanceOf[PartialAggregateExec]).nonEmpty

  /** Those that have left the scans of the main query. */
  def scannedRows: Long = Outcome
    .collect(plan) { case scan @ (_: FileSourceScanExec | _: BatchScanExec) =>
      scan.metrics("numOutputRows").value
    }
    .sum

  /** By the text of each join filter. */
  def joinDrops: Seq[(String, Long)] = Outcome
    .collectWithSubqueries(plan) { case node: JoinFilterExec => node.metrics.values }
    .flatten
    .map(metric => metric.name.get.stripPrefix("rows dropped by ") -> metric.value)

  def metric(label: String): Long = scans.flatMap(_.metrics.get(label)).map(_.value).sum
}

/** Two refusals are equal when they have the same error conditions. */
final case class Refusal(conditions: Seq[String])(val error: Throwable) extends Outcome {
  def messages: String = Outcome.causes(error).map(_.toString).mkString("\n")

  override def toString: String = s"Refusal($conditions, ${Outcome.causes(error).last})"
}

object Outcome extends AdaptiveSparkPlanHelper {
  def of(query: => DataFrame): Outcome =
    try {
      val execution = query.queryExecution
      val rows = SQLExecution.withNewExecutionId(execution)(execution.executedPlan.executeCollect())
      val schema = execution.analyzed.schema
      Answer(schema.catalogString, rows.map(render(_, schema)).toVector.sorted)(
        execution.executedPlan)
    } catch { case NonFatal(error) => refusal(error) }

  def refusal(error: Throwable): Refusal = {
    val conditions = causes(error).collect { case spark: SparkThrowable => spark.getErrorClass }
    Refusal(conditions.filter(_ != null).distinct)(error)
  }

  def causes(error: Throwable): Seq[Throwable] =
    Iterator.iterate(error)(_.getCause).takeWhile(_ != null).toVector

  def render(value: Any, dataType: DataType): String = (value, dataType) match {
    case (null, _) => "null"
    case (_, udt: UserDefinedType[_]) => render(value, udt.sqlType)
    case (row: InternalRow, struct: StructType) =>
      val field = (i: Int) =>
        if (row.isNullAt(i)) "null" else render(row.get(i, struct(i).dataType), struct(i).dataType)
      struct.indices.map(field).mkString("{", ",", "}")
    case (array: ArrayData, ArrayType(element, _)) =>
      (0 until array.numElements())
        .map(i => render(array.get(i, element), element))
        .mkString("[", ",", "]")
    case (map: MapData, MapType(key, value, _)) =>
      render(map.keyArray(), ArrayType(key)) + "->" + render(map.valueArray(), ArrayType(value))
    case (text: UTF8String, _) => render(text.getBytes, BinaryType)
    case (bytes: Array[Byte], _) =>
      bytes
        .map(b => if (b >= ' ' && b < 127 && b != '\\') b.toChar.toString else f"\\$b%02x")
        .mkString("'", "", "'")
    case _ if dataType.typeName == "variant" =>
      Seq("getMetadata", "getValue")
        .map(part => render(value.getClass.getMethod(part).invoke(value), BinaryType))
        .mkString
    case _ => value.toString
  }
}
