package io.sluice.spark.formats.iceberg.linked

import scala.collection.JavaConverters._
import scala.collection.mutable

import org.apache.iceberg.{FileScanTask, MetadataColumns, Partitioning, Schema}
import org.apache.iceberg.spark.SparkSchemaUtil
import org.apache.iceberg.util.PartitionUtil
import org.apache.spark.paths.SparkPath
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.types.DataType

import io.sluice.spark.formats.iceberg.IcebergFiles
import io.sluice.spark.plan.Literals
import io.sluice.spark.storage._

/** Describes the splits of one of Iceberg's partitions: their place, constants and deleted rows. */
private final class PartitionFiles(partition: Reflection.Partition, choice: Route.Choice)
    extends IcebergFiles {
  private lazy val partitionType =
    Option(partition.projection.findField(MetadataColumns.PARTITION_COLUMN_ID))
      .map(_ => Partitioning.partitionType(partition.table))

  private val sparkTypes = mutable.Map.empty[Integer, Option[DataType]]
  private val equalityKeys = mutable.Map.empty[Set[Integer], EqualityKey]

  override def splits: Vector[PartitionedFile] = partition.tasks.map(PartitionFiles.asSparks)

  override def rows(split: PartitionedFile): Iterator[InternalRow] =
    partition.rows(PartitionFiles.task(split))

  override def forTask(): PartitionedFile => NativeSplit = { file =>
    val task = PartitionFiles.task(file)
    val keys = EqualityKey
      .idsIn(task)
      .map(ids => ids -> equalityKeys.getOrElseUpdate(ids, new EqualityKey(partition.table, ids)))
    val deletions = () => new DeleteLoader(partition).load(task, keys)
    InputFiles
      .split(file, partition.io.newInputFile(task.file), choice)
      .including(Some("format" -> task.file.format.name))
      .including(Some("constants" -> constants(task, keys.map(_._2))))
      .including(Some("equalityKeys" -> keys.map(_._2.fields.map(_.encoded))))
      .copy(deletions = if (task.deletes.isEmpty) None else Some(deletions))
  }

  /** Identity partition values and metadata columns, by field id. */
  private def constants(task: FileScanTask, keys: Seq[EqualityKey]): Map[String, Any] = {
    val all = PartitionUtil
      .constantsMap(task, partitionType.orNull, IcebergValues.toSpark(_, _))
      .asScala
      .toMap[Integer, Any]
    // A file without a first row id has no lineage at all.
    val hasLineage = all.get(IcebergFields.RowId).exists(_ != null)
    (if (hasLineage) all else all - IcebergFields.LastUpdated).flatMap { case (id, value) =>
      sparkTypes
        .getOrElseUpdate(id, sparkType(partition.projection, id))
        .orElse(keys.flatMap(key => sparkType(key.schema, id)).headOption)
        .map(id.toString -> Literals.encode(value, _))
    }
  }

  private def sparkType(schema: Schema, id: Integer) =
    Option(schema.findField(id)).map(field => SparkSchemaUtil.convert(field.`type`))
}

private object PartitionFiles {
  private val Key = "sluice.icebergTask"

  def asSparks(task: FileScanTask): PartitionedFile = PartitionedFile(
    InternalRow.empty,
    SparkPath.fromUrlString(task.file.location),
    task.start,
    task.length,
    fileSize = task.file.fileSizeInBytes,
    otherConstantMetadataColumnValues = Map(Key -> task))

  def task(file: PartitionedFile): FileScanTask =
    file.otherConstantMetadataColumnValues(Key).asInstanceOf[FileScanTask]
}
