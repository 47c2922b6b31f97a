package io.sluice.spark

import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.types._

/**
 * What a scan has promised Spark. Every file is read by it, natively or not.
 *
 * Without an aggregate, the output is `columns`, then `metadata`, then `partitionColumns`.
 *
 * @param filters must be applied
 * @param hints only let data be skipped, and Spark applies them. They test only `columns`.
 * @param unused those of `columns` that may be returned as NULL
 */
private[spark] final case class ScanQuery(
    tableSchema: StructType,
    columns: StructType,
    metadata: Option[StructField] = None,
    partitionColumns: StructType = new StructType(),
    filters: Seq[Expression] = Nil,
    hints: Seq[Expression] = Nil,
    unused: Set[String] = Set.empty,
    aggregate: Option[PartialAggregate] = None,
    limit: Option[Int] = None) {

  val outputSchema: StructType =
    aggregate.fold(StructType(columns ++ metadata ++ partitionColumns))(_.schema)

  /** For each output column, its position among the partition values if it is one of them. */
  def partitionPositions: Seq[Option[Int]] = aggregate match {
    case None =>
      Seq.fill(columns.size + metadata.size)(None) ++ partitionColumns.indices.map(Some(_))
    case Some(PartialAggregate(groups, functions)) =>
      groups.map(group =>
        Some(group)
          .filter(_.isPartition)
          .map(g => partitionColumns.fieldIndex(g.name))) ++ functions.map(_ => None)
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
  lazy val fileSchema: StructType = filterPaths(ofContainers = true)
    .sortBy(-_.size)
    .foldLeft(valuesRead)(including(_, _, "nullTest"))

  /** What Spark's own scan would return. */
  def sparksColumns: StructType = StructType(fileSchema ++ partitionColumns)

  def nativeSchema: StructType = StructType(fileSchema.map {
    case field if unused(field.name) => Marks.role(field, "unused")
    case field => field
  } ++ metadata.map(Marks.role(_, "metadata")))

  lazy val encodedFilters: Seq[String] = Predicates.canonical(filters)

  private def filterPaths(ofContainers: Boolean) = filters
    .flatMap(ColumnPath.allIn)
    .filter(path => Predicates.isContainer(fieldsOf(path).last.dataType) == ofContainers)

  private def fieldsOf(path: Seq[String]) = ColumnPath.fields(tableSchema, path).get

  private def including(schema: StructType, path: Seq[String], role: String): StructType = {
    def add(struct: StructType, fields: Seq[StructField]): StructType = {
      def descend(field: StructField, inner: StructType) =
        field.copy(dataType = add(inner, fields.tail))
      val position = struct.fieldNames.indexOf(fields.head.name)
      (struct.lift(position), fields.tail) match {
        case (None, Seq()) => struct.add(Marks.role(fields.head, role))
        case (None, _) => struct.add(descend(Marks.role(fields.head, "filter"), new StructType()))
        case (_, Seq()) => struct
        case (Some(known), _) =>
          StructType(
            struct.updated(position, descend(known, known.dataType.asInstanceOf[StructType])))
      }
    }
    add(schema, fieldsOf(path))
  }
}
