package io.sluice.spark.storage

import java.io.{Closeable, EOFException, InputStream}
import java.nio.ByteBuffer

/** The native library's `Version`. */
private[spark] final case class FileVersion(
    size: Long,
    tag: String,
    etag: Option[String],
    isSettled: Boolean)

/** Ranges of one version of a file, for many threads at once. */
private[spark] trait RangeSource extends Closeable {
  def version: FileVersion

  /** Fills the buffer, and keeps no reference to it. */
  def read(position: Long, into: ByteBuffer, isCancelled: () => Boolean): Unit
}

private[spark] object RangeSource {
  private val StepBytes = 64 << 10

  def fill(into: ByteBuffer, stream: InputStream, isCancelled: () => Boolean): Unit = {
    val step = new Array[Byte](into.remaining.min(StepBytes))
    while (into.hasRemaining) {
      if (isCancelled()) throw new InterruptedException
      val count = stream.read(step, 0, step.length.min(into.remaining))
      if (count < 0) throw new EOFException(s"The data ended ${into.remaining} bytes early.")
      into.put(step, 0, count)
    }
  }
}
