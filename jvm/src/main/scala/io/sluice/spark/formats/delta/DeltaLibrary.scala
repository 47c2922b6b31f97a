package io.sluice.spark.formats.delta

import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.{FileFormat, PartitionedFile}
import org.apache.spark.sql.sources.BaseRelation

import io.sluice.spark.formats.{Linked, ReplacedFormat}
import io.sluice.spark.storage.{Deletions, FileAccess, NativeSplit, Storage}

/** All that needs Delta's classes. */
private[spark] trait DeltaLibrary {
  def replacedFormat(scan: FileSourceScanExec): ReplacedFormat

  /** The vector that Delta has planned for a split. */
  def deletions(file: PartitionedFile, storage: Storage, tablePath: String): Option[() => Deletions]
}

private[spark] object DeltaLibrary {
  private val FormatClass = "org.apache.spark.sql.delta.DeltaParquetFileFormat"
  private val linked = new Linked[DeltaLibrary]("io.sluice.spark.formats.delta.linked.LinkedDelta")

  def isDelta(format: FileFormat): Boolean = format.getClass.getName == FormatClass

  /** It plans scans of its own, of Delta's format. */
  def isChangeFeed(relation: BaseRelation): Boolean =
    relation.getClass.getName.matches("""org\.apache\.spark\.sql\.delta\..*DeltaCDFRelation""")

  def of(format: FileFormat): DeltaLibrary = linked.get(format.getClass)

  def ofTask(): DeltaLibrary =
    linked.get(Thread.currentThread.getContextClassLoader.loadClass(FormatClass))
}

/** Gives each split its vector, which Delta's own code loads in the task. */
private[delta] final class WithDeletionVectors(storage: Storage, tablePath: String)
    extends FileAccess {
  override def forTask(): PartitionedFile => NativeSplit = {
    val (describe, delta) = (storage.forTask(), DeltaLibrary.ofTask())
    file => describe(file).copy(deletions = delta.deletions(file, storage, tablePath))
  }
}
