package io.sluice.spark.read

import java.io.{DataInput, DataOutput}

import org.apache.hadoop.io.{ObjectWritable, Writable}
import org.apache.spark.SerializableWritable

/**
 * Java's serialization hides a missing class behind a ClassCastException. Hadoop's fails at once and
 * names the class, so what is sent to executors holds one whose name is the message.
 */
private[spark] object MissingJar {

  /** The wrapper makes that name the last thing written. Bytes left unread would hide the failure too. */
  val Notice: java.io.Serializable = new SerializableWritable(
    new ObjectWritable(classOf[Writable], new SluiceJarIsMissingOnThisExecutor_AddItToSparkJars))
}

final class SluiceJarIsMissingOnThisExecutor_AddItToSparkJars extends Writable {
  override def write(out: DataOutput): Unit = ()
  override def readFields(in: DataInput): Unit = ()
}
