package io.sluice.spark.storage

import java.io.Closeable
import java.nio.ByteBuffer
import java.util.concurrent.{ConcurrentLinkedQueue, Semaphore}

import org.apache.hadoop.fs.FSDataInputStream

/**
 * A few of S3A's streams for one file, from a file system that has an `open` of its own. That takes
 * neither a status nor options, so each stream costs requests, and is used again.
 */
private[storage] final class S3aStreams(open: () => FSDataInputStream, size: () => Long)
    extends Closeable {
  private val permits = new Semaphore(S3aStreams.Most)
  private val idle = new ConcurrentLinkedQueue[FSDataInputStream]

  def read(position: Long, into: ByteBuffer): Unit = {
    permits.acquire()
    try {
      val reused = Option(idle.poll())
      val stream = reused.getOrElse(open())
      var isReusable = false
      try {
        if (AnalyticsStream.is(stream)) AnalyticsStream.read(stream, position, into)
        else {
          // S3A asks for all the rest of a file until it has once had to seek backwards.
          if (reused.isEmpty) stream.readFully(size() - 1, new Array[Byte](1))
          RangeSource.fillAtOnce(into)(stream.readFully(position, _))
        }
        // An idle stream must give its connection back, or files that are read ahead would hold them all.
        stream.unbuffer()
        isReusable = S3aStreams.FreeWhenIdle.exists(stream.hasCapability)
      } finally if (isReusable) idle.add(stream): Unit else stream.close()
    } finally permits.release()
  }

  override def close(): Unit = idle.forEach(_.close())
}

private object S3aStreams {
  private val Most = 4
  private val FreeWhenIdle = Seq("in:unbuffer", AnalyticsStream.Capability)
}
