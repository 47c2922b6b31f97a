package io.sluice.it

import java.net.URI

import org.apache.hadoop.fs.{FSDataInputStream, Path, RawLocalFileSystem}

/** The local disk under the scheme `elsewhere`, which only Hadoop can reach. */
class ElsewhereFileSystem extends RawLocalFileSystem {
  override def getScheme: String = "elsewhere"
  override def getUri: URI = URI.create("elsewhere:///")

  override def open(path: Path, bufferSize: Int): FSDataInputStream = {
    ElsewhereFileSystem.onOpen(path)
    super.open(path, bufferSize)
  }
}

object ElsewhereFileSystem {
  @volatile private var onOpen: Path => Unit = (_ => ())

  def watching[T](watcher: Path => Unit)(body: => T): T = {
    onOpen = watcher
    try body
    finally onOpen = _ => ()
  }
}
