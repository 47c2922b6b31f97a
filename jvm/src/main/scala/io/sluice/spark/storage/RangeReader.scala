package io.sluice.spark.storage

import java.io.IOException
import java.nio.ByteBuffer
import java.util.concurrent.ExecutionException
import java.util.concurrent.atomic.AtomicReference

import org.apache.hadoop.fs._

import io.sluice.spark.SluiceException

/**
 * Reads ranges of one version of a file, for many threads at once, in the way that suits its file
 * system. No lock is kept over a request, so one that stalls can be tried again.
 */
private[storage] final class RangeReader(fileSystem: FileSystem, path: Path) extends RangeSource {
  private val firstStatus = new AtomicReference[FileStatus]
  private val sharedStream = new AtomicReference[FSDataInputStream]

  override def version: FileVersion = {
    val age = System.currentTimeMillis - status.getModificationTime
    val isOld = status.getModificationTime > 0 && age > RangeReader.ClockMillis
    val etag = RangeReader.etag(status)
    FileVersion(status.getLen, RangeReader.tag(status), etag, isOld || etag.nonEmpty)
  }

  private def status: FileStatus = {
    if (firstStatus.get == null) firstStatus.compareAndSet(null, fileSystem.getFileStatus(path))
    firstStatus.get
  }

  override def read(position: Long, into: ByteBuffer, isCancelled: () => Boolean): Unit = {
    // A subclass or a wrapper could do anything in `open`, so only the stock classes go round it.
    val name = fileSystem.getClass.getName
    if (S3Settings.fileSystems(name)) fromS3(position, into, isCancelled)
    else if (AzureSettings.fileSystems(name)) fromAzure(position, into)
    else
      try
        Option(sharedStream.get).fold(fromAnywhere(position, into, isCancelled))(
          _.readFully(position, into))
      catch {
        case failure: IOException if !isCancelled() =>
          checkUnchanged()
          throw failure
      }
  }

  override def close(): Unit = Option(sharedStream.get).foreach(_.close())

  /** The status saves a HEAD request and pins the version, and the options make one exact GET. */
  private def fromS3(position: Long, into: ByteBuffer, isCancelled: () => Boolean): Unit = {
    val options =
      Seq("fs.option.openfile.read.policy", "fs.s3a.experimental.input.fadvise").map(_ -> "random")
    withStream(options :+ ("fs.s3a.readahead.range" -> into.remaining.toString))(
      copy(_, position, into, isCancelled))
    if (!Set("server", "client")(fileSystem.getConf.get("fs.s3a.change.detection.mode", "server")))
      checkUnchanged()
  }

  /** Without read-ahead, which would fetch megabytes too many, and can mix streams' bytes in Hadoop 3.3.4. */
  private def fromAzure(position: Long, into: ByteBuffer): Unit = {
    val bytes = new Array[Byte](into.remaining)
    try withStream(Seq("fs.azure.buffered.pread.disable" -> "true"))(_.readFully(position, bytes))
    finally checkUnchanged()
    into.put(bytes): Unit
  }

  private def fromAnywhere(position: Long, into: ByteBuffer, isCancelled: () => Boolean): Unit = {
    val stream = fileSystem.open(path)
    try {
      // HDFS's stream stays with the blocks that it opened, and serves many threads. With erasure
      // coding it reads on threads of its own, which may outlive the call and so the buffer.
      val isHdfs =
        status.getClass.getName.startsWith("org.apache.hadoop.hdfs.") && !status.isErasureCoded
      if (isHdfs && stream.hasCapability(StreamCapabilities.PREADBYTEBUFFER)) {
        checkUnchanged()
        sharedStream.compareAndSet(null, stream)
        sharedStream.get.readFully(position, into)
      } else {
        copy(stream, position, into, isCancelled)
        checkUnchanged()
      }
    } finally if (sharedStream.get ne stream) stream.close()
  }

  private def withStream(options: Seq[(String, String)])(use: FSDataInputStream => Unit): Unit = {
    val builder = fileSystem.openFile(path).withFileStatus(status)
    options.foreach { case (key, value) => builder.opt(key, value) }
    val stream =
      try builder.build().get()
      catch { case wrapper: ExecutionException => throw wrapper.getCause }
    try use(stream)
    catch {
      case changed: IOException if changed.getClass.getSimpleName == "RemoteFileChangedException" =>
        throw replaced(changed)
      case changed @ HttpStatus(412) => throw replaced(changed)
    } finally stream.close()
  }

  private def copy(
      stream: FSDataInputStream,
      position: Long,
      into: ByteBuffer,
      isCancelled: () => Boolean): Unit = {
    stream.seek(position)
    RangeSource.fill(into, stream, isCancelled)
  }

  private def checkUnchanged(): Unit =
    if (RangeReader.tag(fileSystem.getFileStatus(path)) != RangeReader.tag(status))
      throw replaced(null)

  private def replaced(cause: Throwable) = new SluiceException(
    "SLUICE_STORAGE_FAILED",
    s"$path: the file was replaced while it was being read. Run the query again",
    cause)
}

private[storage] object RangeReader {

  /** Coarser than any file system's clock. */
  private val ClockMillis = 120000

  def etag(status: FileStatus): Option[String] =
    Some(status).collect { case tagged: EtagSource => tagged.getEtag }.filter(_ != null)

  def tag(status: FileStatus): String =
    s"${status.getLen} ${status.getModificationTime} ${etag(status).mkString}"
}
