package io.sluice.spark.storage

import java.io.FileNotFoundException

import scala.collection.mutable
import scala.util.control.NonFatal

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileSystem, Path, RawLocalFileSystem}
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.execution.datasources.PartitionedFile

import io.sluice.spark.SluiceException

/**
 * How a scan reaches its files. Each executor takes credentials from its own file system, as Spark's
 * reader does.
 */
private[spark] final class Storage private (
    local: Route,
    choice: Route.Choice,
    skipsCorruptFiles: Boolean,
    hasKeyFactory: Boolean,
    hadoopConf: Broadcast[PackedConfiguration])
    extends FileAccess {

  def configuration: Configuration = hadoopConf.value.value

  override def forTask(): PartitionedFile => NativeSplit = {
    val routes = mutable.Map.empty[(String, String), (FileSystem, Route)]
    file => {
      val path = file.toPath
      val split = local match {
        case Route.Local(verifies) if file.filePath.urlEncoded.startsWith("file:") =>
          NativeSplit.local(file, path, verifies)
        case _ =>
          val (fileSystem, route) =
            routes.getOrElseUpdate((path.toUri.getScheme, path.toUri.getAuthority), connect(path))
          NativeSplit.onRoute(file, path, fileSystem, route, skipsCorruptFiles)
      }
      if (hasKeyFactory) split.copy(keys = Some(new FileKeys(configuration, path))) else split
    }
  }

  private def connect(path: Path) = try {
    val fileSystem = path.getFileSystem(configuration)
    (fileSystem, Route.of(fileSystem, choice))
  } catch {
    case NonFatal(failure) if skipsCorruptFiles && !failure.isInstanceOf[FileNotFoundException] =>
      throw new SluiceException("SLUICE_STORAGE_FAILED", s"$path: $failure", failure)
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
    new Storage(
      local,
      choice,
      skipsCorruptFiles,
      FileKeys.hasFactory(hadoopConf),
      session.sparkContext.broadcast(shared))
  }

  /**
   * Spark overwrites a task's input bytes with the sum of Hadoop's counters for its thread, so
   * that is where native reads must be counted.
   */
  def countBytesRead(bytes: Long): Unit = statistics.incrementBytesRead(bytes)

  @annotation.nowarn("cat=deprecation")
  private lazy val statistics = FileSystem.getStatistics("file", classOf[RawLocalFileSystem])
}
