package io.sluice.spark.storage

import java.io.FileNotFoundException
import java.net.URI

import scala.collection.mutable
import scala.util.control.NonFatal

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileSystem, Path, RawLocalFileSystem}
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.execution.datasources.PartitionedFile

import io.sluice.spark.{Json, SluiceException}

/** The `Split` of the native library's `request.rs`. `hadoop` is absent for a local file. */
private[spark] final case class NativeSplit(json: Array[Byte], hadoop: Option[HadoopFile])

/**
 * How a scan reaches its files. Each executor takes credentials from its own file system, as Spark's
 * reader does.
 */
private[spark] final class Storage private (
    local: Route,
    choice: Route.Choice,
    skipsCorruptFiles: Boolean,
    hadoopConf: Broadcast[PackedConfiguration])
    extends Serializable {

  def isLocal(file: PartitionedFile): Boolean =
    local.isInstanceOf[Route.Local] && file.filePath.urlEncoded.startsWith("file:")

  /** Describes one task's splits, on that task's thread. */
  final class Splits {
    private val routes = mutable.Map.empty[(String, String), (FileSystem, Route)]

    def describe(file: PartitionedFile, metadata: Option[Any]): NativeSplit = {
      val path = file.toPath
      val (location, hadoop) = local match {
        case Route.Local(verifies) if isLocal(file) => (onDisk(path.toUri, verifies), None)
        case _ => remote(file, path)
      }
      val place = Json.obj("start" -> file.start, "length" -> file.length, "location" -> location)
      NativeSplit(
        Json.bytes(place ++ metadata.map("metadata" -> _) + ("name" -> path.toString)),
        hadoop)
    }

    private def onDisk(uri: URI, verifiesChecksums: Boolean) = {
      val file = new java.io.File(uri.getPath)
      val checksums = Some(s"${file.getParent}/.${file.getName}.crc").filter(_ => verifiesChecksums)
      Json.obj("local" -> Json.obj("path" -> file.getPath, "checksums" -> checksums))
    }

    private def connect(path: Path) = try {
      val fileSystem = path.getFileSystem(hadoopConf.value.value)
      (fileSystem, Route.of(fileSystem, choice))
    } catch {
      case NonFatal(failure) if skipsCorruptFiles && !failure.isInstanceOf[FileNotFoundException] =>
        throw new SluiceException("SLUICE_STORAGE_FAILED", s"$path: $failure", failure)
    }

    private def remote(file: PartitionedFile, path: Path) = {
      val (fileSystem, route) =
        routes.getOrElseUpdate((path.toUri.getScheme, path.toUri.getAuthority), connect(path))
      val stored = Some(route).collect { case Route.Native(store) =>
        JvmTrust.share()
        Json.obj(
          "store" -> store.encoded,
          "key" -> path.toUri.getPath,
          "isForced" -> (choice == Route.ForceNative))
      }
      val listed = Json.obj("size" -> file.fileSize, "modified" -> file.modificationTime)
      val location = Json.obj("remote" -> Json.obj("listed" -> listed, "object" -> stored))
      (location, Some(new HadoopFile(fileSystem, path, skipsCorruptFiles)))
    }
  }
}

private[spark] object Storage {
  def apply(
      session: SparkSession,
      hadoopConf: Configuration,
      skipsCorruptFiles: Boolean): Storage = {
    val choice = Route.choice(session.sessionState.conf)
    val shared = new CompactConfiguration(hadoopConf).packed
    val local = Route.of(new Path("file:///"), hadoopConf, choice)
    new Storage(local, choice, skipsCorruptFiles, session.sparkContext.broadcast(shared))
  }

  /**
   * Spark overwrites a task's input bytes with the sum of Hadoop's counters for its thread, so
   * that is where native reads must be counted.
   */
  def countBytesRead(bytes: Long): Unit = statistics.incrementBytesRead(bytes)

  @annotation.nowarn("cat=deprecation")
  private lazy val statistics = FileSystem.getStatistics("file", classOf[RawLocalFileSystem])
}
