package io.sluice.spark

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{ChecksumFileSystem, FileSystem, Path, RawLocalFileSystem}

/** Which files the native library can reach, and how it is told of one. */
private[spark] final case class Storage(localFileSystem: String, verifiesChecksums: Boolean) {

  def whyUnsupported(path: Path): Option[String] = path.toUri.getScheme match {
    case "file" if Storage.StockFileSystems(localFileSystem) => None
    case "file" => Some(s"the file system $localFileSystem is not native")
    case scheme => Some(s"$scheme paths are not native")
  }

  /** The `Split` of the native library's `request.rs`. */
  def split(path: Path, start: Long, length: Long, metadata: Option[Any]): Array[Byte] = {
    whyUnsupported(path).foreach(why =>
      throw new SluiceUnsupportedException(why, Some(path.toString)))
    val file = new java.io.File(path.toUri.getPath)
    val checksums = Some(s"${file.getParent}/.${file.getName}.crc").filter(_ => verifiesChecksums)
    val location = Json.obj("local" -> Json.obj("path" -> file.getPath, "checksums" -> checksums))
    Json.bytes(
      Json.obj(
        "name" -> path.toString,
        "location" -> location,
        "start" -> start,
        "length" -> length) ++ metadata.map("metadata" -> _))
  }
}

private[spark] object Storage {

  /** A subclass could do anything to a path or its bytes, so only these are bypassed. */
  private val StockFileSystems = Set(
    "org.apache.hadoop.fs.LocalFileSystem",
    "org.apache.hadoop.fs.RawLocalFileSystem",
    "org.apache.hadoop.hive.ql.io.ProxyLocalFileSystem")

  def of(hadoopConf: Configuration): Storage = {
    val local = new Path("file:///").getFileSystem(hadoopConf)
    val verifies = hadoopConf.getBoolean("fs.file.checksum.verify", true)
    Storage(local.getClass.getName, verifies && local.isInstanceOf[ChecksumFileSystem])
  }

  /**
   * Spark overwrites a task's input bytes with the sum of Hadoop's counters for its thread, so
   * that is where native reads must be counted.
   */
  def countBytesRead(bytes: Long): Unit = statistics.incrementBytesRead(bytes)

  @annotation.nowarn("cat=deprecation")
  private lazy val statistics = FileSystem.getStatistics("file", classOf[RawLocalFileSystem])
}
