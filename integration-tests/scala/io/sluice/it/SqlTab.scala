package io.sluice.it

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.sluice.Listeners
import org.scalatest.concurrent.Eventually._
import org.scalatest.time.{Seconds, Span}

object SqlTab {

  /** Each node of the latest query, with the metrics that the tab shows for it. */
  def latest(spark: SparkSession): Seq[(String, Map[String, String])] = {
    Listeners.catchUp(spark.sparkContext)
    val store = spark.sharedState.statusStore
    val id = store.executionsList().map(_.executionId).max
    val values =
      eventually(timeout(Span(30, Seconds)))(Option(store.execution(id).get.metricValues).get)
    store.planGraph(id).allNodes.toVector.map { node =>
      val shown =
        node.metrics.flatMap(metric => values.get(metric.accumulatorId).map(metric.name -> _))
      node.name.trim -> shown.toMap
    }
  }
}
