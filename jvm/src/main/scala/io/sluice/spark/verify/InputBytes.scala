package io.sluice.spark.verify

import java.util.UUID

import scala.collection.mutable

import org.apache.spark.SparkContext
import org.apache.spark.scheduler.{SparkListener, SparkListenerStageSubmitted, SparkListenerTaskEnd}
import org.apache.spark.sql.sluice.Listeners

private[verify] object InputBytes {
  private val Property = "sluice.counted"

  /** The result of `body`, and the bytes that its tasks read. Other threads' jobs do not count. */
  def during[T](context: SparkContext)(body: => T): (T, Long) = {
    val (mark, stages) = (UUID.randomUUID.toString, mutable.Set.empty[Int])
    var bytes = 0L
    val listener = new SparkListener {
      override def onStageSubmitted(stage: SparkListenerStageSubmitted): Unit =
        if (Option(stage.properties).exists(_.getProperty(Property) == mark))
          stages += stage.stageInfo.stageId

      override def onTaskEnd(task: SparkListenerTaskEnd): Unit =
        for (metrics <- Option(task.taskMetrics) if stages(task.stageId))
          bytes += metrics.inputMetrics.bytesRead
    }
    context.addSparkListener(listener)
    context.setLocalProperty(Property, mark)
    try {
      val result = body
      Listeners.catchUp(context)
      (result, bytes)
    } finally {
      context.setLocalProperty(Property, null)
      context.removeSparkListener(listener)
    }
  }
}
