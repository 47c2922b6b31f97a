package io.sluice.spark.storage

import java.io.DataOutput
import java.nio.charset.StandardCharsets.UTF_8
import java.util.Arrays

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.io.{DataInputBuffer, DataOutputBuffer, WritableUtils}

/**
 * A copy that is quick to broadcast. Hadoop also writes where each of its thousand settings came
 * from, and starts a gzip stream for every one.
 */
private[spark] final class CompactConfiguration(original: Configuration)
    extends Configuration(original) {
  override def write(out: DataOutput): Unit = out.write(bytes)

  private[storage] def packed: PackedConfiguration = new PackedConfiguration(bytes)

  private def bytes = {
    val (settings, out) = (getProps, new DataOutputBuffer(1 << 17))
    def text(value: Any): Unit = {
      val encoded = value.toString.getBytes(UTF_8)
      WritableUtils.writeVInt(out, encoded.length)
      out.write(encoded)
    }
    WritableUtils.writeVInt(out, settings.size)
    settings.forEach { (key, value) =>
      text(key)
      text(value)
      WritableUtils.writeCompressedStringArray(out, null)
    }
    Arrays.copyOf(out.getData, out.getLength)
  }
}

/** Costs only its bytes until it is used, which on local files is never. */
private[storage] final class PackedConfiguration(bytes: Array[Byte]) extends Serializable {
  @transient
  lazy val value: Configuration = {
    val (conf, in) = (new Configuration(false), new DataInputBuffer)
    in.reset(bytes, bytes.length)
    conf.readFields(in)
    conf
  }
}
