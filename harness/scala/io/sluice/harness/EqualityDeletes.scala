package io.sluice.harness

import java.util.UUID

import org.apache.commons.lang3.reflect.MethodUtils
import org.apache.iceberg.{FileFormat, PartitionData, Table}
import org.apache.iceberg.common.DynMethods
import org.apache.iceberg.data.{GenericRecord, Record}
import org.apache.iceberg.encryption.EncryptedFiles
import org.apache.iceberg.io.FileWriterFactory
import org.apache.iceberg.spark.Spark3Util
import org.apache.iceberg.types.Types
import org.apache.spark.sql.SparkSession

/** Spark writes none, so this uses Iceberg's own writer. */
object EqualityDeletes {

  /** Deletes the rows of a partition that equal any of these in the given columns, as Flink does. */
  def add(
      spark: SparkSession,
      table: String,
      columns: Seq[String],
      rows: Seq[Seq[Any]],
      format: String = "parquet",
      partition: Seq[Any] = Nil): Unit = {
    val target = Spark3Util.loadIcebergTable(spark, table)
    val key = target.schema.select(columns: _*)
    val ids = columns.map(target.schema.findField(_).fieldId).toArray
    val values = new PartitionData(target.spec.partitionType)
    partition.zipWithIndex.foreach { case (value, position) => values.set(position, value) }
    val file = EncryptedFiles.plainAsEncryptedOutput(
      target.io.newOutputFile(s"${target.location}/data/${UUID.randomUUID}.$format"))
    // The builder is not public in older releases.
    val settings = Seq[(String, AnyRef)](
      "deleteFileFormat" -> FileFormat.fromString(format),
      "equalityFieldIds" -> ids,
      "equalityDeleteRowSchema" -> key)
    val builder = DynMethods
      .builder("builderFor")
      .hiddenImpl("org.apache.iceberg.data.GenericFileWriterFactory", classOf[Table])
      .buildStatic()
      .invoke[AnyRef](target)
    settings.foreach { case (name, value) => MethodUtils.invokeMethod(builder, true, name, value) }
    val writer = MethodUtils
      .invokeMethod(builder, true, "build")
      .asInstanceOf[FileWriterFactory[Record]]
      .newEqualityDeleteWriter(file, target.spec, values)
    rows.foreach(row => writer.write(record(key.asStruct, row)))
    writer.close()
    target.newRowDelta().addDeletes(writer.toDeleteFile).commit()
  }

  private def record(struct: Types.StructType, values: Seq[Any]): Record = {
    val row = GenericRecord.create(struct)
    values.zipWithIndex.foreach {
      case (fields: Seq[_], position) =>
        row.set(position, record(struct.fields.get(position).`type`.asStructType, fields))
      case (value, position) => row.set(position, value)
    }
    row
  }
}
