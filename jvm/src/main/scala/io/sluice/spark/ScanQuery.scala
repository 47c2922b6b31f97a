package io.sluice.spark

import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.types._

/**
 * What a scan has promised Spark. Every file is read by it, natively or not.
 *
 * Without an aggregate, the output is `columns`, then `metadata`, then `partitionColumns`.
 */
private[spark] final case class ScanQuery(
    tableSchema: StructType,
    columns: StructType,
    metadata: Option[StructField],
    partitionColumns: StructType,
    filters: Seq[Expression],
    aggregate: Option[PartialAggregate],
    limit: Option[Int]) {

  val outputSchema: StructType =
    aggregate.fold(StructType(columns ++ metadata ++ partitionColumns))(_.schema)

  /** For each output column, its position among the partition values if it is one of them. */
  def partitionPositions: Seq[Option[Int]] =
    aggregate match {
      case None =>
        Seq.fill(columns.size + metadata.size)(None) ++ partitionColumns.indices.map(Some(_))
      case Some(PartialAggregate(groups, functions)) =>
        groups.map(group =>
          Some(group).filter(_.isPartition).map(g => partitionColumns.fieldIndex(g.name))) ++
          functions.map(_ => None)
    }

  /** Whether Spark's reader gives the output as it is. */
  def isPlain: Boolean = filters.isEmpty && aggregate.isEmpty && metadata.isEmpty

  /** The columns, and after them at each level the fields whose values the scan itself needs. */
  lazy val valuesRead: StructType =
    (aggregate.toSeq.flatMap(_.dataPaths) ++ filterPaths(ofContainers = false))
      .foldLeft(columns)(including(_, _, "filter"))

  /**
   * With the containers that are only tested for NULL. One that has a field in use stays pruned,
   * as it would be in Spark, where that can decide whether it is NULL.
   */
  lazy val fileSchema: StructType =
    filterPaths(ofContainers = true).sortBy(-_.size)
      .foldLeft(valuesRead)(including(_, _, "nullTest"))

  def nativeSchema: StructType = StructType(fileSchema ++ metadata.map(withRole(_, "metadata")))

  /** In a fixed order and without expression ids, so that it also tells equal scans. */
  lazy val encodedFilters: Seq[String] = filters.flatMap(Predicates.encode).map(Json.text).sorted

  private def filterPaths(ofContainers: Boolean) = filters.flatMap(ColumnPath.allIn)
    .filter(path => Predicates.isContainer(fieldsOf(path).last.dataType) == ofContainers)

  private def fieldsOf(path: Seq[String]) = ColumnPath.fields(tableSchema, path).get

  private def including(schema: StructType, path: Seq[String], role: String): StructType = {
    def add(struct: StructType, fields: Seq[StructField]): StructType = {
      def descend(field: StructField, inner: StructType) = field
        .copy(dataType = add(inner, fields.tail))
      val position = struct.fieldNames.indexOf(fields.head.name)
      (struct.lift(position), fields.tail) match {
        case (None, Seq()) => struct.add(withRole(fields.head, role))
        case (None, _) => struct.add(descend(withRole(fields.head, "filter"), new StructType()))
        case (_, Seq()) => struct
        case (Some(known), _) =>
          StructType(
            struct.updated(position, descend(known, known.dataType.asInstanceOf[StructType])))
      }
    }
    add(schema, fieldsOf(path))
  }

  /** The native library's `Role`. */
  private def withRole(field: StructField, role: String) = field.copy(metadata =
    new MetadataBuilder().withMetadata(field.metadata).putString("sluice.role", role).build())
}

private[spark] object ScanQuery {
  val Empty: ScanQuery = ScanQuery(
    new StructType(),
    new StructType(),
    None,
    new StructType(),
    Nil,
    None,
    None)
}
