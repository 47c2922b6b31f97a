package io.sluice.spark.storage

import java.io.{EOFException, FileNotFoundException, IOException}
import java.nio.ByteBuffer
import java.nio.channels.SeekableByteChannel
import java.util.concurrent.atomic.AtomicReference

import org.apache.hadoop.fs.{FileSystem, Path}

/**
 * Reads one generation of an object by the connector's own channels. Its streams would each ask for
 * the status again, and then for 2 MiB at least, or for all the rest of the file.
 */
private[storage] final class GcsRanges(fileSystem: FileSystem, gcs: Gcs, path: Path)
    extends RangeSource {
  private val firstInfo = new AtomicReference[Reflected]

  private def currentInfo(): Reflected = {
    val uri = new Reflected(fileSystem).call("getGcsPath", path).as[AnyRef]
    val info = gcs.objects.call("getFileInfoObject", uri)
    if (info.call("exists").as[Boolean]) info else throw new FileNotFoundException(path.toString)
  }

  private def info = {
    if (firstInfo.get == null) firstInfo.compareAndSet(null, currentInfo())
    firstInfo.get
  }

  private def generation(info: Reflected) =
    info.call("getItemInfo").call("getContentGeneration").text

  override def version: FileVersion = FileVersion(
    info.call("getSize").as[Long],
    generation(info).mkString,
    generation(info),
    isSettled = true)

  override def read(position: Long, into: ByteBuffer, isCancelled: () => Boolean): Unit = {
    val channel = gcs.objects.call("open", info.as[AnyRef], gcs.exactReads).as[SeekableByteChannel]
    try {
      channel.position(position)
      while (into.hasRemaining)
        if (channel.read(into) < 0)
          throw new EOFException(s"The data ended ${into.remaining} bytes early.")
    } catch {
      // Hadoop's connector gives a generation that is gone no exception of its own.
      case failure: IOException if !isCancelled() =>
        throw if (generation(currentInfo()) == generation(info)) failure
        else RangeSource.replaced(path, failure)
    } finally channel.close()
  }

  override def close(): Unit = ()
}
