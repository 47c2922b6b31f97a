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
      skipsCorruptFiles: Boolean): NativeSplit = route match {
    case Route.Local(verifies) => local(file, fileSystem.makeQualified(path), verifies)
    case _ =>
      val ranges = RangeReader(fileSystem, path)
      remote(file, path.toString, path.toUri.getPath, ranges, route, skipsCorruptFiles)
  }

  def local(file: PartitionedFile, path: Path, verifiesChecksums: Boolean): NativeSplit = {
    val onDisk = new java.io.File(path.toUri.getPath)
    val checksums =
      if (verifiesChecksums) Some(s"${onDisk.getParent}/.${onDisk.getName}.crc") else None
    val location = Json.obj("path" -> onDisk.getPath, "checksums" -> checksums)
    NativeSplit(members(file, path.toString, "local" -> location), None)
  }

  /** `key` is the object's, for the native client. */
  def remote(
      file: PartitionedFile,
      name: String,
      key: String,
      ranges: RangeSource,
      route: Route,
      skipsCorruptFiles: Boolean): NativeSplit = {
    val native = Some(route).collect { case native: Route.Native => native }
    val stored = native.map { case Route.Native(store, _, isForced) =>
      JvmTrust.share()
      Json.obj(
        "store" -> store.encoded,
        "key" -> key,
        "isForced" -> isForced,
        "hadoopRetries" -> store.retries)
    }
    val listed = Json.obj("size" -> file.fileSize, "modified" -> file.modificationTime)
    NativeSplit(
      members(file, name, "remote" -> Json.obj("listed" -> listed, "object" -> stored)),
      Some(new HadoopFile(ranges, name, skipsCorruptFiles, native.map(_.connector))))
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
