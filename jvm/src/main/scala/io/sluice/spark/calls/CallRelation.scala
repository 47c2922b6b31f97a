package io.sluice.spark.calls

import scala.collection.JavaConverters._

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.{Row, SQLContext}
import org.apache.spark.sql.sources.{BaseRelation, TableScan}
import org.apache.spark.sql.types.{StringType, StructType}

import io.sluice.spark.Sluice
import io.sluice.spark.jni.Json

/** One row, with the result of a call. Spark may analyze it often, but scans it once for an action. */
final class CallRelation private (override val sqlContext: SQLContext, options: Map[String, String])
    extends BaseRelation
    with TableScan {
  private val session = sqlContext.sparkSession

  override def schema: StructType = new StructType().add("text", StringType).add("json", StringType)

  override def buildScan(): RDD[Row] = session.sparkContext.parallelize(Seq(result), 1)

  override def toString: String = s"Sluice.${options.getOrElse("call", "")}"

  private def result = (options.get("call"), options.get("view")) match {
    case (Some("verify"), Some(view)) =>
      val verification = verify(view)
      Row(verification.toString, verification.json)
    case (Some("report"), _) =>
      val report = options.get("eventLog").fold(Sluice.report(session))(Sluice.report(session, _))
      Row(report.toString, report.json)
    case _ =>
      throw new IllegalArgumentException("Set the option call to report, or to verify with a view.")
  }

  /** A client's own way to drop a view would also uncache its query. */
  private def verify(view: String) = {
    val query = session.table(view)
    if (options.contains("dropView")) session.sessionState.catalog.dropTempView(view)
    Sluice.verify(
      query,
      options.get("ignore").toSeq.flatMap(Json.parse(_).asScala.map(_.asText)),
      options.get("tolerance").fold(0.0)(_.toDouble))
  }
}

object CallRelation {
  def of(context: SQLContext, options: Map[String, String]): BaseRelation =
    new CallRelation(context, options)
}
