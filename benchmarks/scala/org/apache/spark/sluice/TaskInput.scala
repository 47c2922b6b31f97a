package org.apache.spark.sluice

import org.apache.spark.SparkContext
import org.apache.spark.scheduler.{SparkListener, SparkListenerTaskEnd}

/** What Spark's scans have delivered. It is in Spark's package to wait for the listener bus. */
final class TaskInput(context: SparkContext) extends SparkListener {
  private var rows = 0L
  private var bytes = 0L
  context.addSparkListener(this)

  override def onTaskEnd(task: SparkListenerTaskEnd): Unit = synchronized {
    rows += task.taskMetrics.inputMetrics.recordsRead
    bytes += task.taskMetrics.inputMetrics.bytesRead
  }

  /** The rows and the bytes so far. */
  def totals(): (Long, Long) = {
    context.listenerBus.waitUntilEmpty()
    synchronized((rows, bytes))
  }
}
