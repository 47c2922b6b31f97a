package io.sluice.spark.storage

import java.io.{FileNotFoundException, IOException}
import java.nio.ByteBuffer
import java.nio.file.AccessDeniedException
import java.security.PrivilegedAction

import scala.collection.mutable
import scala.util.Try

import org.apache.hadoop.fs.ChecksumException
import org.apache.hadoop.security.{AccessControlException, UserGroupInformation}
import org.apache.spark.TaskContext
import org.apache.spark.sql.sluice.SparkInternals

import io.sluice.spark.SluiceException
import io.sluice.spark.jni.Json

/**
 * The native library's `HadoopFile`. It is made on a task's thread and called on the library's
 * own, where it acts as that task.
 */
final class HadoopFile private[storage] (
    reader: RangeSource,
    path: String,
    skipsCorruptFiles: Boolean,
    connector: Option[Connector]) {
  private val user = UserGroupInformation.getCurrentUser
  private val task = TaskContext.get()
  private val classLoader = Thread.currentThread.getContextClassLoader

  private object calls {
    val running = mutable.Map.empty[Long, Thread]
    val cancelled = mutable.Set.empty[Long]
  }

  def version(call: Long): Array[Byte] = asTask(call)(Json.bytes(reader.version))

  def credentials(call: Long): Array[Byte] =
    asTask(call)(Json.bytes(connector.fold(Map.empty[String, String])(_.credentials())))

  def read(call: Long, position: Long, into: ByteBuffer): Unit =
    asTask(call)(reader.read(position, into, () => calls.synchronized(calls.cancelled(call))))

  def isTransient(failure: Throwable): Boolean = failure.isInstanceOf[TransientFailure]

  def cancel(call: Long): Unit = calls.synchronized {
    calls.cancelled += call
    calls.running.get(call).foreach(_.interrupt())
  }

  def close(): Unit = reader.close()

  private def asTask[T](call: Long)(work: => T): T = {
    val thread = Thread.currentThread
    try {
      calls.synchronized {
        if (calls.cancelled(call)) throw new InterruptedException
        calls.running(call) = thread
      }
      thread.setContextClassLoader(classLoader)
      SparkInternals.setTaskContext(task)
      // Caught inside, because doAs would wrap it.
      val action: PrivilegedAction[Try[T]] = () => Try(work)
      user.doAs(action).fold(failure => throw reported(failure), identity)
    } finally {
      calls.synchronized(calls.running -= call)
      Thread.interrupted()
      SparkInternals.setTaskContext(null)
      thread.setContextClassLoader(null)
    }
  }

  /** An exception goes back as itself, unless Spark would then skip a sound file as corrupt. */
  private def reported(failure: Throwable): Throwable = failure match {
    case _: SluiceException | _: FileNotFoundException | _: ChecksumException => failure
    case _: AccessControlException | _: AccessDeniedException => unskippable(failure)
    case HttpStatus(401 | 403) => unskippable(failure)
    case _: IOException => new TransientFailure(s"$path: $failure", failure)
    case _: IllegalStateException if AnalyticsStream.hasThrown(failure) =>
      new TransientFailure(s"$path: $failure", failure)
    case _ => unskippable(failure)
  }

  private def unskippable(failure: Throwable) =
    if (skipsCorruptFiles) new SluiceException("SLUICE_STORAGE_FAILED", s"$path: $failure", failure)
    else failure
}

private final class TransientFailure(message: String, cause: Throwable)
    extends SluiceException("SLUICE_STORAGE_FAILED", message, cause)
