package io.sluice.spark.storage

import java.io.IOException
import java.nio.ByteBuffer
import java.util.concurrent.atomic.AtomicReference

import scala.util.Try

import org.apache.hadoop.fs._

/**
 * Reads ranges of one version of a file, for many threads at once, in the way that suits its file
 * system. Outside [[S3aStreams]] no lock is kept over a request, so one that stalls can be tried again.
 */
private[storage] final class RangeReader private (fileSystem: FileSystem, path: Path)
    extends RangeSource {
  private val firstStatus = new AtomicReference[FileStatus]
  private val sharedStream = new AtomicReference[FSDataInputStream]
  private val s3aStreams = new S3aStreams(() => checked(fileSystem.open(path)), () => status.getLen)
  private lazy val opener = RangeReader.opener(fileSystem)

  private lazy val toleratesAppends =
    !conf.getPropsWithPrefix("fs.azure.io.read.tolerate.concurrent.append").isEmpty

  private lazy val s3aDetectsChanges =
    Set("server", "client")(conf.get("fs.s3a.change.detection.mode", "server"))

  private def conf = fileSystem.getConf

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
    val isS3a = status.getClass.getName == "org.apache.hadoop.fs.s3a.S3AFileStatus"
    try
      if (isS3a) {
        if (opener.contains(S3a.Class)) fromS3(position, into, isCancelled)
        else s3aStreams.read(position, into)
        if (!s3aDetectsChanges) checkUnchanged()
      } else if (opener.contains(Abfs.Class)) fromAzure(position, into)
      else fromAnywhere(position, into, isCancelled)
    catch {
      case changed: IOException if changed.getClass.getSimpleName == "RemoteFileChangedException" =>
        throw RangeSource.replaced(path, changed)
      case changed @ HttpStatus(412) => throw RangeSource.replaced(path, changed)
    }
  }

  override def close(): Unit = {
    Option(sharedStream.get).foreach(_.close())
    s3aStreams.close()
  }

  /** The status saves a HEAD request and pins the version, and the options make one exact GET. */
  private def fromS3(position: Long, into: ByteBuffer, isCancelled: () => Boolean): Unit = {
    val options =
      Seq("fs.option.openfile.read.policy", "fs.s3a.experimental.input.fadvise").map(_ -> "random")
    val stream = openFile(options :+ ("fs.s3a.readahead.range" -> into.remaining.toString))
    try
      if (AnalyticsStream.is(stream)) AnalyticsStream.read(stream, position, into)
      else copy(stream, position, into, isCancelled)
    finally stream.close()
  }

  /**
   * One stream without read-ahead, which would fetch megabytes too many, and can mix streams' bytes
   * in Hadoop 3.3.4. It then serves many threads, and keeps to the version that it opened.
   */
  private def fromAzure(position: Long, into: ByteBuffer): Unit = {
    if (sharedStream.get == null) {
      val stream = openFile(Seq("fs.azure.buffered.pread.disable" -> "true"))
      val isPinned =
        !HadoopConnector.isBefore34 && status.getClass.getSimpleName == "VersionedFileStatus"
      share(if (isPinned) stream else checked(stream))
    }
    RangeSource.fillAtOnce(into)(sharedStream.get.readFully(position, _))
    if (toleratesAppends) checkUnchanged()
  }

  private def fromAnywhere(position: Long, into: ByteBuffer, isCancelled: () => Boolean): Unit =
    try {
      if (sharedStream.get == null) {
        val stream = fileSystem.open(path)
        // HDFS's stream stays with the blocks that it opened, and serves many threads. With erasure
        // coding it reads on threads of its own, which may outlive the call and so the buffer.
        val isHdfs =
          status.getClass.getName.startsWith("org.apache.hadoop.hdfs.") && !status.isErasureCoded
        if (isHdfs && stream.hasCapability(StreamCapabilities.PREADBYTEBUFFER))
          share(checked(stream))
        else {
          try copy(stream, position, into, isCancelled)
          finally stream.close()
          checkUnchanged()
        }
      }
      Option(sharedStream.get).foreach(_.readFully(position, into))
    } catch {
      case failure: IOException if !isCancelled() =>
        checkUnchanged()
        throw failure
    }

  private def openFile(options: Seq[(String, String)]): FSDataInputStream = {
    val builder = fileSystem.openFile(path).withFileStatus(status)
    options.foreach { case (key, value) => builder.opt(key, value) }
    RangeSource.await(builder.build())
  }

  private def share(stream: FSDataInputStream): Unit =
    if (!sharedStream.compareAndSet(null, stream)) stream.close()

  /** For a stream that has just taken whatever version was there. */
  private def checked(stream: FSDataInputStream): FSDataInputStream =
    try {
      checkUnchanged()
      stream
    } catch {
      case failure: Throwable =>
        stream.close()
        throw failure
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
      throw RangeSource.replaced(path, null)
}

private[storage] object RangeReader {

  /** Coarser than any file system's clock. */
  private val ClockMillis = 120000

  def apply(fileSystem: FileSystem, path: Path): RangeSource = {
    val gcs = Some(fileSystem)
      .filter(opener(_).exists(Set(Gcs.Googles, Gcs.Hadoops)))
      .filterNot(_.isInstanceOf[FilterFileSystem])
      .map(new Gcs(_))
    // A connector that cannot start fails again in the read, where that is not taken for corruption.
    gcs.filter(gcs => Try(gcs.isUnderstood).getOrElse(false)) match {
      case Some(gcs) => new GcsRanges(fileSystem, gcs, path)
      case None => new RangeReader(fileSystem, path)
    }
  }

  /** The one class whose `open` gives the streams. Any other's could do anything to their bytes. */
  private def opener(fileSystem: FileSystem): Option[String] =
    (openers.get(fileSystem.getClass), fileSystem) match {
      case (Seq(owner), wrapper: FilterFileSystem) if owner == classOf[FilterFileSystem] =>
        opener(wrapper.getRawFileSystem)
      case (Seq(owner), _) => Some(owner.getName)
      case _ => None
    }

  private val openers = new ClassValue[Seq[Class[_]]] {
    override def computeValue(kind: Class[_]): Seq[Class[_]] = kind.getMethods.toSeq
      .filter(_.getName == "open")
      .map(_.getDeclaringClass)
      .distinct
      .filter(_ != classOf[FileSystem])
  }

  def etag(status: FileStatus): Option[String] =
    Some(status).collect { case tagged: EtagSource => tagged.getEtag }.filter(_ != null)

  def tag(status: FileStatus): String =
    s"${status.getLen} ${status.getModificationTime} ${etag(status).mkString}"
}
