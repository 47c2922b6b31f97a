package io.sluice.spark.read

import scala.collection.mutable

import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.sluice.OffHeapReservation
import org.apache.spark.sql.types.DataType

import io.sluice.spark.jni.{Json, Library, Native}
import io.sluice.spark.plan.JoinFilter
import io.sluice.spark.storage.{Deletions, NativeSplit, Storage}

/** Reads a queue of splits. */
private[spark] final class NativeScan(request: Array[Byte], types: Seq[DataType] = Nil)
    extends NativeOperator(types, Library.createScan(request, _)) {
  private val reservation = OffHeapReservation.ofTask()

  /** One for each split in the native queue. */
  private val deletions = mutable.Queue.empty[Option[() => Deletions]]

  /** One for each join filter that the native scan has taken. */
  private val joinDrops = mutable.Buffer.empty[SQLMetric]

  /** Before the first split. */
  def addJoinFilter(filter: JoinFilter): Unit =
    for ((supply, droppedRows) <- filter.launched; keys <- supply.keys) {
      val column = Json.bytes(Seq(filter.column))
      val header = keys.header(isOptional = filter.origin.isEmpty)
      if (call(Native.addJoinFilter(_, column, header, keys.cells))) joinDrops += droppedRows
    }

  def countJoinDrops(): Unit = if (joinDrops.nonEmpty) {
    val rows = new Array[Long](joinDrops.size)
    call(Native.takeJoinDrops(_, rows))
    joinDrops.zip(rows).foreach { case (metric, dropped) => metric.add(dropped) }
  }

  def queueSplit(split: NativeSplit): Unit = {
    call(Native.queueSplit(_, split.json, split.hadoop.orNull, split.keys.orNull))
    deletions.enqueue(split.deletions)
  }

  def openNextSplit(): Unit = {
    val load = deletions.dequeue()
    call(Native.openNextSplit)
    load.map(_()).foreach { deleted =>
      call(Native.selectRows(_, deleted.vector, deleted.keepsMarked))
      deleted.keys.foreach { case (key, values) => call(Native.deleteKeys(_, key, values)) }
    }
  }

  /** With an aggregate, the batch has only the rows that it has declined. */
  def nextBatch(aggregate: Option[NativeOperator]): Option[Int] = fetch { handle =>
    reservation.foreach(_.raiseTo(counter(ScanMetrics.peakMemory)))
    aggregate.fold(Native.nextBatch(handle))(_.call(Native.feed(handle, _)))
  }

  def inferSchema(split: NativeSplit): String = call(
    Native.inferSchema(_, split.json, split.hadoop.orNull, split.keys.orNull))

  override def close(): Unit = synchronized {
    super.close()
    reservation.foreach(_.release())
  }

  override private[read] def call[T](native: Long => T): T = synchronized {
    val bytesBefore = counter(ScanMetrics.BytesRead)
    try super.call(native)
    finally Storage.countBytesRead(counter(ScanMetrics.BytesRead) - bytesBefore)
  }
}
