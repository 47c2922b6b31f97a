package io.sluice.it.storage

import java.util.concurrent.atomic.AtomicLong

import org.apache.hadoop.fs.{FSDataInputStream, FilterFileSystem, Path}
import org.apache.hadoop.fs.s3a.S3AFileSystem

class VendorFileSystem extends FilterFileSystem(new S3AFileSystem)

class S3aSubclass extends S3AFileSystem

/** It counts the bytes that are read by position from its streams. */
class OpeningS3a extends S3AFileSystem {
  override def open(path: Path, bufferSize: Int): FSDataInputStream =
    new FSDataInputStream(super.open(path, bufferSize)) {
      override def readFully(position: Long, bytes: Array[Byte]): Unit = {
        OpeningS3a.bytes.addAndGet(bytes.length.toLong)
        super.readFully(position, bytes)
      }
    }
}

object OpeningS3a {
  val bytes = new AtomicLong
}
