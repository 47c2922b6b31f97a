package io.sluice.it

import java.net.URI

import org.apache.hadoop.conf.Configuration

/** Fails to link when Sluice's rule asks for it, as a vendor's class might. */
class MislinkedFileSystem extends ElsewhereFileSystem {
  override def initialize(uri: URI, conf: Configuration): Unit = {
    val isInRule = new Exception().getStackTrace.exists(_.getClassName.endsWith(".Takeover$"))
    if (isInRule) throw new NoSuchMethodError("initialize")
    super.initialize(uri, conf)
  }
}

object MislinkedFileSystem {

  /** With these, planning fails for a scan of `elsewhere://`. */
  val Settings = Seq(
    "fs.elsewhere.impl" -> classOf[MislinkedFileSystem].getName,
    "fs.elsewhere.impl.disable.cache" -> "true")
}
