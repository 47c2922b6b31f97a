package io.sluice.spark.storage

import java.nio.ByteBuffer
import java.util.Collections
import java.util.concurrent.Future
import java.util.function.IntFunction

import org.apache.hadoop.fs.FSDataInputStream

/** S3A's default stream from Hadoop 3.5 on. */
private[storage] object AnalyticsStream {
  val Capability: String = "fs.s3a.input.stream.type.analytics"

  /** Unwrapped. A vectored read could pass by whatever a wrapper does to the bytes. */
  def is(stream: FSDataInputStream): Boolean = stream.getClass == classOf[FSDataInputStream] &&
    stream.getWrappedStream.getClass.getName == "org.apache.hadoop.fs.s3a.impl.streams.AnalyticsStream"

  /** Any read but a vectored one fetches megabytes ahead. Hadoop 3.3.4 has no such method to link with. */
  def read(stream: FSDataInputStream, position: Long, into: ByteBuffer): Unit = {
    val reflected = new Reflected(stream)
    val range = reflected
      .sibling("org.apache.hadoop.fs.FileRange")
      .getMethod("createFileRange", classOf[Long], classOf[Int])
      .invoke(null, Long.box(position), Int.box(into.remaining))
    // Its threads may outlive this call, so they get a buffer of their own.
    val allocate: IntFunction[ByteBuffer] = ByteBuffer.allocate(_)
    reflected.call("readVectored", Collections.singletonList(range), allocate)
    into.put(RangeSource.await(new Reflected(range).call("getData").as[Future[ByteBuffer]])): Unit
  }

  /** It fails so when a block that two reads share is lost. */
  def hasThrown(failure: Throwable): Boolean =
    failure.getStackTrace.headOption.exists(_.getClassName.contains(".s3.analyticsaccelerator."))
}
