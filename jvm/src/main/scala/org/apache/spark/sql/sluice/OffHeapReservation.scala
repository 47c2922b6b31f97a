package org.apache.spark.sql.sluice

import org.apache.spark.TaskContext
import org.apache.spark.memory.{MemoryConsumer, MemoryMode, TaskMemoryManager}

/**
 * Tells Spark's memory manager of a scan's native memory. The scan is bounded by its own budget, so it
 * takes what is granted, and gives it back to an operator that would otherwise fail.
 */
final class OffHeapReservation private (manager: TaskMemoryManager)
    extends MemoryConsumer(manager, manager.pageSizeBytes, MemoryMode.OFF_HEAP) {
  private var asked = 0L

  def raiseTo(bytes: Long): Unit = if (bytes > asked) {
    val more = (bytes - asked).max(OffHeapReservation.StepBytes)
    asked += more
    manager.synchronized(acquireMemory(more)): Unit
  }

  /** Under the lock that the manager holds when it asks for a spill. */
  def release(): Long = manager.synchronized {
    val held = getUsed
    if (held > 0) freeMemory(held)
    held
  }

  override def spill(bytes: Long, trigger: MemoryConsumer): Long =
    if (trigger eq this) 0 else release()
}

object OffHeapReservation {
  private val StepBytes = 1L << 20

  /** None on the driver, and where off-heap memory is off. */
  def ofTask(): Option[OffHeapReservation] = Option(TaskContext.get())
    .map(_.taskMemoryManager())
    .filter(_.getTungstenMemoryMode == MemoryMode.OFF_HEAP)
    .map(new OffHeapReservation(_))
}
