package io.sluice.spark

import java.io.Closeable

import scala.collection.mutable
import scala.util.Try

import org.apache.spark.sql.sluice.OffHeapReservation

import io.sluice.spark.SparkErrors.translated
import io.sluice.spark.jni.{Native, NativeLibrary, NativeLog}
import io.sluice.spark.storage.{DeletionVector, NativeSplit, Storage}

/**
 * Owns a native scan. Its lock keeps the handle from being used by two threads or after it is
 * closed, on which the native side's soundness rests.
 */
private[spark] final class NativeScan(request: Array[Byte]) extends Closeable {
  private val counters = new Array[Long](NativeScan.metricLabels.size)
  private var handle = translated(Native.create(request, NativeLog.level()))

  private val reservation = OffHeapReservation.ofTask()
  private var consumer: Thread = _

  /** One for each split in the native queue. */
  private val deletions = mutable.Queue.empty[Option[() => DeletionVector]]

  def queueSplit(split: NativeSplit): Unit = {
    call(Native.queueSplit(_, split.json, split.hadoop.orNull))
    deletions.enqueue(split.deletions)
  }

  def openNextSplit(): Unit = {
    val load = deletions.dequeue()
    call(Native.openNextSplit)
    load.map(_()).foreach(vector => call(Native.selectRows(_, vector.bytes, vector.keepsMarked)))
  }

  /** The address of an ArrowArray that is valid until the next call or `close`, or 0 at the end. */
  def nextBatch(): Long = call { handle =>
    consumer = Thread.currentThread
    reservation.foreach(_.raiseTo(counters(NativeScan.peakMemory)))
    Native.nextBatch(handle)
  }

  def inferSchema(split: NativeSplit): String = call(
    Native.inferSchema(_, split.json, split.hadoop.orNull))

  /** In the order of `metricLabels`. They outlive `close`. */
  def metrics: Seq[Long] = synchronized(counters.toVector)

  override def close(): Unit = synchronized {
    val closing = handle
    handle = 0
    if (closing != 0) afterConsumer(translated(Native.close(closing)))
    reservation.foreach(_.release())
  }

  /** Spark 3.5 feeds Python from a thread of its own, which can still be in a batch when the task ends. */
  private def afterConsumer(free: => Unit): Unit =
    Option(consumer).filter(thread => thread != Thread.currentThread && thread.isAlive).fold(free) {
      reading =>
        val closer = new Thread(() => { reading.join(); free }, "sluice-closer")
        closer.setDaemon(true)
        closer.start()
    }

  private def call[T](native: Long => T): T = synchronized {
    if (handle == 0) throw new SluiceException("SLUICE_INTERNAL_ERROR", "The scan is closed.")
    try translated(native(handle))
    finally {
      val bytesBefore = counters(NativeScan.BytesRead)
      Native.readMetrics(handle, counters)
      Storage.countBytesRead(counters(NativeScan.BytesRead) - bytesBefore)
    }
  }
}

private[spark] object NativeScan {
  private val BytesRead = 0

  val PeakMemoryLabel: String = "peak native memory of a task, bytes"

  /** Tried once, because each try copies the library. */
  private lazy val labels =
    Try(NativeLibrary.load()).map(_ => Native.metricLabels().split('\n').toVector)

  private lazy val peakMemory = metricLabels.indexOf(PeakMemoryLabel)

  /** Fails as unsupported otherwise. The native side keeps the one list of what it supports. */
  def accepted(request: Array[Byte]): Array[Byte] = {
    new NativeScan(request).close()
    request
  }

  /** Loads the library, so it fails as unsupported where that cannot be done. */
  def metricLabels: Seq[String] = labels.fold(
    failure =>
      throw new SluiceUnsupportedException(
        s"the native library did not load: ${failure.getMessage}"),
    identity)
}
