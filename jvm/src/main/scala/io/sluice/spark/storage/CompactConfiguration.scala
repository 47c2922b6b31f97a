package io.sluice.spark.storage

import java.io.DataOutput

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.io.{Text, WritableUtils}

/**
 * A copy that is quick to broadcast. Hadoop also writes where each of its thousand settings came
 * from, and starts a gzip stream for every one.
 */
private[spark] final class CompactConfiguration(original: Configuration)
    extends Configuration(original) {
  override def write(out: DataOutput): Unit = {
    val settings = getProps
    WritableUtils.writeVInt(out, settings.size)
    settings.forEach { (key, value) =>
      Text.writeString(out, key.toString)
      Text.writeString(out, value.toString)
      WritableUtils.writeCompressedStringArray(out, null)
    }
  }
}
