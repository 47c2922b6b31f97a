package org.apache.spark.sluice

import org.apache.spark.TaskContext
import org.apache.spark.memory.{MemoryConsumer, MemoryMode}

/** In Spark's package, to reach the running task's memory manager. */
object TaskMemory {
  private def manager = TaskContext.get().taskMemoryManager()

  def held: Long = manager.getMemoryConsumptionForThisTask

  /** How much an operator that cannot spill would get. */
  def grantedOf(bytes: Long): Long = {
    val operator = new MemoryConsumer(manager, 0, MemoryMode.OFF_HEAP) {
      override def spill(bytes: Long, trigger: MemoryConsumer): Long = 0
    }
    val granted = operator.acquireMemory(bytes)
    operator.freeMemory(granted)
    granted
  }
}
