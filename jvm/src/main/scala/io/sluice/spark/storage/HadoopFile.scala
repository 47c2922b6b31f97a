package io.sluice.spark.storage

import java.io.{EOFException, FileNotFoundException, IOException}
import java.nio.ByteBuffer
import java.nio.file.AccessDeniedException
import java.security.PrivilegedAction
import java.util.concurrent.ExecutionException

import scala.collection.mutable
import scala.util.Try

import org.apache.hadoop.fs._
import org.apache.hadoop.security.{AccessControlException, UserGroupInformation}
import org.apache.spark.TaskContext
import org.apache.spark.sql.sluice.SparkInternals

import io.sluice.spark.{Json, SluiceException}

/**
 * The native library's `HadoopFile`. It is made on a task's thread and called on the library's
 * own, where it acts as that task.
 */
final class HadoopFile private[storage] (
    fileSystem: FileSystem,
    path: Path,
    skipsCorruptFiles: Boolean) {
  private val user = UserGroupInformation.getCurrentUser
  private val task = TaskContext.get()
  private val classLoader = Thread.currentThread.getContextClassLoader

  private object calls {
    val running = mutable.Map.empty[Long, Thread]
    val cancelled = mutable.Set.empty[Long]
  }

  /** The first to be set holds. No lock is kept over a request, so a stalled one can be tried again. */
  private val firstStatus = new java.util.concurrent.atomic.AtomicReference[FileStatus]
  private val sharedStream = new java.util.concurrent.atomic.AtomicReference[FSDataInputStream]

  private def status: FileStatus = {
    if (firstStatus.get == null) firstStatus.compareAndSet(null, fileSystem.getFileStatus(path))
    firstStatus.get
  }

  private def etag(of: FileStatus) =
    Some(of).collect { case tagged: EtagSource => tagged.getEtag }.filter(_ != null)

  private def tag(of: FileStatus) = s"${of.getLen} ${of.getModificationTime} ${etag(of).mkString}"

  def version(call: Long): Array[Byte] = asTask(call) {
    val age = System.currentTimeMillis - status.getModificationTime
    val isSettled =
      etag(status).nonEmpty || status.getModificationTime > 0 && age > HadoopFile.ClockMillis
    Json.bytes(Json.obj("size" -> status.getLen, "tag" -> tag(status), "isSettled" -> isSettled))
  }

  /** Fills the buffer. */
  def read(call: Long, position: Long, into: ByteBuffer): Unit = asTask(call) {
    try
      Option(sharedStream.get) match {
        case Some(stream) => stream.readFully(position, into)
        case None => readAfresh(call, position, into)
      }
    catch {
      case failure: IOException if !status.isInstanceOf[EtagSource] && !isCancelled(call) =>
        checkUnchanged()
        throw failure
    }
  }

  private def readAfresh(call: Long, position: Long, into: ByteBuffer): Unit = {
    val stream = open(position, position + into.remaining)
    try {
      if (HadoopFile.isHdfs(status) && stream.hasCapability(StreamCapabilities.PREADBYTEBUFFER)) {
        // Such a stream stays with the blocks that it opened, and serves many threads at once.
        checkUnchanged()
        sharedStream.compareAndSet(null, stream)
        sharedStream.get.readFully(position, into)
      } else {
        copy(call, stream, position, into)
        if (!HadoopFile.pinsEtag(status, fileSystem)) checkUnchanged()
      }
    } finally if (sharedStream.get ne stream) stream.close()
  }

  private def open(start: Long, end: Long): FSDataInputStream =
    if (!HadoopFile.isS3A(status)) fileSystem.open(path)
    else {
      // The status saves a HEAD request, and the rest makes one GET of just these bytes.
      val builder = fileSystem.openFile(path).withFileStatus(status)
      builder
        .opt("fs.option.openfile.read.policy", "random")
        .opt("fs.s3a.experimental.input.fadvise", "random")
      builder.opt("fs.s3a.readahead.range", (end - start).toString)
      try builder.build().get()
      catch { case wrapper: ExecutionException => throw wrapper.getCause }
    }

  private def copy(
      call: Long,
      stream: FSDataInputStream,
      position: Long,
      into: ByteBuffer): Unit = {
    val step = new Array[Byte](into.remaining.min(HadoopFile.StepBytes))
    stream.seek(position)
    while (into.hasRemaining) {
      if (isCancelled(call)) throw new InterruptedException
      val count = stream.read(step, 0, step.length.min(into.remaining))
      if (count < 0) throw new EOFException(s"The data ended ${into.remaining} bytes early.")
      into.put(step, 0, count)
    }
  }

  private def checkUnchanged(): Unit =
    if (tag(fileSystem.getFileStatus(path)) != tag(status)) throw replaced(null)

  private def replaced(cause: Throwable) =
    failed("the file was replaced while it was being read. Run the query again", cause)

  private def failed(why: String, cause: Throwable) =
    new SluiceException("SLUICE_STORAGE_FAILED", s"$path: $why", cause)

  def isTransient(failure: Throwable): Boolean = failure.isInstanceOf[TransientFailure]

  def cancel(call: Long): Unit = calls.synchronized {
    calls.cancelled += call
    calls.running.get(call).foreach(_.interrupt())
  }

  private def isCancelled(call: Long) = calls.synchronized(calls.cancelled(call))

  def close(): Unit = Option(sharedStream.get).foreach(_.close())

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
    case _ if failure.getClass.getSimpleName == "RemoteFileChangedException" => replaced(failure)
    case _: AccessControlException | _: AccessDeniedException | _: RuntimeException
        if !skipsCorruptFiles =>
      failure
    case _: AccessControlException | _: AccessDeniedException => failed(failure.toString, failure)
    case _: IOException => new TransientFailure(s"$path: $failure", failure)
    case _ => failed(failure.toString, failure)
  }
}

private final class TransientFailure(message: String, cause: Throwable)
    extends SluiceException("SLUICE_STORAGE_FAILED", message, cause)

private object HadoopFile {
  private val StepBytes = 64 << 10

  /** Coarser than any file system's clock. */
  private val ClockMillis = 120000

  private def isS3A(status: FileStatus) =
    status.getClass.getName.startsWith("org.apache.hadoop.fs.s3a.")

  private def isHdfs(status: FileStatus) =
    status.getClass.getName.startsWith("org.apache.hadoop.hdfs.")

  /** Whether a stream fails by itself if the file is no longer the one with that status. */
  private def pinsEtag(status: FileStatus, fileSystem: FileSystem) =
    isS3A(status) && Set("server", "client")(
      fileSystem.getConf.get("fs.s3a.change.detection.mode", "server"))
}
