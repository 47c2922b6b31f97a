package org.apache.spark.sluice

import scala.collection.mutable

import org.apache.spark.SparkContext
import org.apache.spark.scheduler.{SparkListener, SparkListenerTaskEnd}

/** In Spark's package, to wait for the listener bus. */
object StageCounters {

  /** The result of `body`, and the sums of the named accumulators of its tasks. */
  def during[T](context: SparkContext)(body: => T): (T, Map[String, Long]) = {
    val sums = mutable.Map.empty[String, Long].withDefaultValue(0L)
    val listener = new SparkListener {
      override def onTaskEnd(task: SparkListenerTaskEnd): Unit =
        for (counter <- task.taskInfo.accumulables; name <- counter.name) {
          counter.update.collect { case amount: Long => sums(name) += amount }
        }
    }
    context.listenerBus.waitUntilEmpty()
    context.addSparkListener(listener)
    try {
      val result = body
      context.listenerBus.waitUntilEmpty()
      (result, sums.toMap.withDefaultValue(0L))
    } finally context.removeSparkListener(listener)
  }
}
