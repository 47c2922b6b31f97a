package io.sluice.spark.report

import scala.collection.mutable

import org.apache.spark.scheduler._
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.execution.ui._

import io.sluice.spark.Report

/** Sums up SQL executions from Spark's own events, as they happen or from a log. */
private[report] class ExecutionListener extends SparkListener {

  /** An end can be lost, when the bus drops events. */
  private val MostRunning = 1000

  private val running = mutable.LinkedHashMap.empty[Long, Execution]
  private var ended = Totals.Empty

  protected def onEnd(end: SparkListenerSQLExecutionEnd, report: Report): Unit = ()

  /** With those that have not ended. */
  def total: Report = running.values.map(_.report).foldLeft(ended)(Totals.sum)

  override def onStageSubmitted(stage: SparkListenerStageSubmitted): Unit = for {
    properties <- Option(stage.properties)
    id <- Option(properties.getProperty(SQLExecution.EXECUTION_ID_KEY))
    execution <- running.get(id.toLong)
  } execution.stages += stage.stageInfo.stageId

  override def onTaskEnd(task: SparkListenerTaskEnd): Unit =
    for (execution <- running.values.find(_.stages(task.stageId)))
      task.taskInfo.accumulables.foreach(execution.addTask(task.stageId, _))

  override def onOtherEvent(event: SparkListenerEvent): Unit = event match {
    case start: SparkListenerSQLExecutionStart if !Reports.isTrial(start.description) =>
      if (running.size >= MostRunning) running -= running.head._1
      running.getOrElseUpdate(start.executionId, new Execution).addPlan(start.sparkPlanInfo)
    case update: SparkListenerSQLAdaptiveExecutionUpdate =>
      running.get(update.executionId).foreach(_.addPlan(update.sparkPlanInfo))
    case metrics: SparkListenerDriverAccumUpdates =>
      running.get(metrics.executionId).foreach(_.addDriverMetrics(metrics.accumUpdates))
    case end: SparkListenerSQLExecutionEnd =>
      for (report <- running.remove(end.executionId).map(_.report) if report.scans > 0) {
        ended = Totals.sum(ended, report)
        onEnd(end, report)
      }
    case _ =>
  }
}
