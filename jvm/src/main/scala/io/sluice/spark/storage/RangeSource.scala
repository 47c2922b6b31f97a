package io.sluice.spark.storage

import java.io.{Closeable, EOFException, InputStream}
import java.nio.ByteBuffer
import java.util.concurrent.{ExecutionException, Future}

import org.apache.hadoop.fs.Path

import io.sluice.spark.SluiceException

/** The native library's `Version`. */
private[spark] final case class FileVersion(
    size: Long,
    tag: String,
    etag: Option[String],
    isSettled: Boolean,
    isImmutable: Boolean = false)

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

  /** For a stream that makes one request only if it is asked for the whole range at once. */
  def fillAtOnce(into: ByteBuffer)(readFully: Array[Byte] => Unit): Unit = {
    val bytes = new Array[Byte](into.remaining)
    readFully(bytes)
    into.put(bytes): Unit
  }

  /** Fails as the same call would have, had it blocked. */
  private[storage] def await[T](future: Future[T]): T =
    try future.get()
    catch { case wrapper: ExecutionException => throw wrapper.getCause }

  private[storage] def replaced(path: Path, cause: Throwable): SluiceException =
    new SluiceException(
      "SLUICE_STORAGE_FAILED",
      s"$path: the file was replaced while it was being read. Run the query again",
      cause)
}
