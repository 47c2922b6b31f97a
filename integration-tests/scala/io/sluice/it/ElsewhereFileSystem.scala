package io.sluice.it

import java.net.URI

import org.apache.hadoop.fs.RawLocalFileSystem

/** The local disk under the scheme `elsewhere`, which only Hadoop can reach. */
class ElsewhereFileSystem extends RawLocalFileSystem {
  override def getScheme: String = "elsewhere"
  override def getUri: URI = URI.create("elsewhere:///")
}
