package io.sluice.spark.formats.delta.linked

import io.delta.VERSION
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.delta.DeltaParquetFileFormat.{
  FILE_ROW_INDEX_FILTER_ID_ENCODED,
  FILE_ROW_INDEX_FILTER_TYPE
}
import org.apache.spark.sql.delta.RowIndexFilterType
import org.apache.spark.sql.delta.actions.DeletionVectorDescriptor
import org.apache.spark.sql.delta.deletionvectors.{RoaringBitmapArrayFormat, StoredBitmap}
import org.apache.spark.sql.delta.storage.dv.HadoopFileSystemDVStore
import org.apache.spark.sql.delta.util.JsonUtils
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.PartitionedFile

import io.sluice.spark.SluiceException
import io.sluice.spark.formats.{Releases, ReplacedFormat}
import io.sluice.spark.formats.delta.DeltaLibrary
import io.sluice.spark.storage.{Deletions, Storage}

private final class LinkedDelta extends DeltaLibrary {
  override def replacedFormat(scan: FileSourceScanExec): ReplacedFormat = DeltaFormat(scan)

  override def deletions(
      file: PartitionedFile,
      storage: Storage,
      tablePath: String): Option[() => Deletions] = {
    def load(id: String) = StoredBitmap
      .create(descriptor(id), new Path(tablePath))
      .load(new HadoopFileSystemDVStore(storage.configuration))
      .serializeAsByteArray(RoaringBitmapArrayFormat.Portable)
    val planned = file.otherConstantMetadataColumnValues
    (planned.get(FILE_ROW_INDEX_FILTER_ID_ENCODED), planned.get(FILE_ROW_INDEX_FILTER_TYPE)) match {
      case (None, None) => None
      case (Some(id: String), Some(RowIndexFilterType.IF_CONTAINED)) =>
        Some(() => Deletions(load(id)))
      case (Some(id: String), Some(RowIndexFilterType.IF_NOT_CONTAINED)) =>
        Some(() => Deletions(load(id), keepsMarked = true))
      case other =>
        throw new SluiceException(
          "SLUICE_INTERNAL_ERROR",
          s"${file.toPath} has the row filter $other.")
    }
  }

  private def descriptor(id: String) =
    if (Releases.Delta.lineOf(VERSION) == "3.2") JsonUtils.fromJson[DeletionVectorDescriptor](id)
    else DeletionVectorDescriptor.deserializeFromBase64(id)
}
