package io.sluice.spark.storage

import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.spark.sql.execution.datasources.PartitionedFile

import io.sluice.spark.Json

/** A magic number and a portable Roaring bitmap of positions in a file, or no bytes for none. */
private[spark] final case class DeletionVector(bytes: Array[Byte], keepsMarked: Boolean)

/**
 * The `Split` of the native library's `request.rs`.
 *
 * @param hadoop absent for a local file
 * @param deletions loaded only in the split's turn
 */
private[spark] final case class NativeSplit(
    members: Map[String, Any],
    hadoop: Option[HadoopFile],
    deletions: Option[() => DeletionVector] = None) {

  def including(more: Option[(String, Any)]): NativeSplit = copy(members = members ++ more)

  def json: Array[Byte] = Json.bytes(members + ("dropsRows" -> deletions.nonEmpty))
}

private[spark] object NativeSplit {
  def local(file: PartitionedFile, path: Path, verifiesChecksums: Boolean): NativeSplit = {
    val onDisk = new java.io.File(path.toUri.getPath)
    val checksums =
      Some(s"${onDisk.getParent}/.${onDisk.getName}.crc").filter(_ => verifiesChecksums)
    val location = Json.obj("path" -> onDisk.getPath, "checksums" -> checksums)
    NativeSplit(members(file, path.toString, "local" -> location), None)
  }

  def onFileSystem(
      file: PartitionedFile,
      path: Path,
      fileSystem: FileSystem,
      route: Route,
      choice: Route.Choice,
      skipsCorruptFiles: Boolean): NativeSplit = {
    val stored = Some(route).collect { case Route.Native(store) =>
      JvmTrust.share()
      Json.obj(
        "store" -> store.encoded,
        "key" -> path.toUri.getPath,
        "isForced" -> (choice == Route.ForceNative),
        "hadoopRetries" -> store.retries)
    }
    val hadoop = new HadoopFile(new RangeReader(fileSystem, path), path.toString, skipsCorruptFiles)
    NativeSplit(members(file, path.toString, remote(file, stored)), Some(hadoop))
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
