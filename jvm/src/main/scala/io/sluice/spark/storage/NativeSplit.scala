package io.sluice.spark.storage

import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.spark.sql.execution.datasources.PartitionedFile

import io.sluice.spark.jni.Json

/**
 * The rows that a table has deleted from a file.
 *
 * @param vector a magic number and a portable Roaring bitmap of positions, or no bytes for none
 * @param keys the position of one of the split's equality keys, and some values of it in JSON
 */
private[spark] final case class Deletions(
    vector: Array[Byte],
    keepsMarked: Boolean = false,
    keys: Iterator[(Int, Array[Byte])] = Iterator.empty)

/**
 * The native library's `Split`.
 *
 * @param hadoop absent for a local file
 * @param deletions loaded only in the split's turn
 * @param keys present if the user has named a key factory
 */
private[spark] final case class NativeSplit(
    members: Map[String, Any],
    hadoop: Option[HadoopFile],
    deletions: Option[() => Deletions] = None,
    keys: Option[FileKeys] = None) {

  def including(more: Option[(String, Any)]): NativeSplit = copy(members = members ++ more)

  def json: Array[Byte] = Json.bytes(members + ("dropsRows" -> deletions.nonEmpty))
}

private[spark] object NativeSplit {
  def onRoute(
      file: PartitionedFile,
      path: Path,
      fileSystem: FileSystem,
      route: Route,
      skipsCorruptFiles: Boolean): NativeSplit = {
    def remotely(stored: Option[Any]) = {
      val ranges = new RangeReader(fileSystem, path)
      NativeSplit(
        members(file, path.toString, remote(file, stored)),
        Some(new HadoopFile(ranges, path.toString, skipsCorruptFiles)))
    }
    route match {
      case Route.Local(verifies) => local(file, fileSystem.makeQualified(path), verifies)
      case Route.Hadoop(_) => remotely(None)
      case Route.Native(store, isForced) =>
        JvmTrust.share()
        val stored = Json.obj(
          "store" -> store.encoded,
          "key" -> path.toUri.getPath,
          "isForced" -> isForced,
          "hadoopRetries" -> store.retries)
        remotely(Some(stored))
    }
  }

  def local(file: PartitionedFile, path: Path, verifiesChecksums: Boolean): NativeSplit = {
    val onDisk = new java.io.File(path.toUri.getPath)
    val checksums =
      if (verifiesChecksums) Some(s"${onDisk.getParent}/.${onDisk.getName}.crc") else None
    val location = Json.obj("path" -> onDisk.getPath, "checksums" -> checksums)
    NativeSplit(members(file, path.toString, "local" -> location), None)
  }

  /** For a file that only `ranges` knows how to reach. */
  def through(file: PartitionedFile, name: String, ranges: RangeSource): NativeSplit = NativeSplit(
    members(file, name, remote(file, None)),
    Some(new HadoopFile(ranges, name, skipsCorruptFiles = false)))

  private def remote(file: PartitionedFile, stored: Option[Any]) = {
    val listed = Json.obj("size" -> file.fileSize, "modified" -> file.modificationTime)
    "remote" -> Json.obj("listed" -> listed, "object" -> stored)
  }

  private def members(file: PartitionedFile, name: String, location: (String, Any)) = Json.obj(
    "name" -> name,
    "start" -> file.start,
    "length" -> file.length,
    "location" -> Json.obj(location))
}

/** How a scan's tasks reach its files. */
private[spark] trait FileAccess extends Serializable {

  /** Describes one task's splits, on that task's thread. */
  def forTask(): PartitionedFile => NativeSplit
}
