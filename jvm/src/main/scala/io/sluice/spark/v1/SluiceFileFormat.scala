package io.sluice.spark.v1

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.FileStatus
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.execution.datasources.{FileFormat, PartitionedFile}
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sources.Filter
import org.apache.spark.sql.types.StructType

import io.sluice.spark._

/** What the takeover rule has decided for one scan. */
private[v1] sealed trait Decision

/**
 * @param claimed conjuncts that have left Spark's Filter
 * @param hints conditions by which data may be skipped
 * @param unused columns that nothing above the scan reads any more
 * @param remoteRoute how the files are reached, unless they are local
 */
private[v1] final case class Native(
    claimed: Seq[Expression],
    hints: Seq[Expression],
    unused: Set[String],
    remoteRoute: Option[String] = None)
    extends Decision

private[v1] final case class LeftToSpark(reason: String) extends Decision

/**
 * Parquet, read natively and written by Spark. It serves tables, streams and takeover. Being a
 * subclass gets it nested pruning.
 */
final class SluiceFileFormat private[v1] (
    @transient
    private[v1] val decision: Option[Decision])
    extends ParquetFileFormat {

  /** Spark makes the format of a table by reflection. */
  def this() = this(None)

  /**
   * Names the scan's node. Spark gives filters on nested fields only to "parquet", so that stays
   * the name unless the rule has taken them from the plan.
   */
  override def shortName(): String =
    decision.collect { case _: Native => "sluice" }.getOrElse(super.shortName())

  /** EXPLAIN shows this as the scan's format. */
  override def toString: String = decision match {
    case Some(LeftToSpark(reason)) => s"Parquet, not Sluice: $reason"
    case Some(Native(claimed, _, _, route)) =>
      val filtering = if (claimed.isEmpty) "" else claimed.mkString(", filtering [", ", ", "]")
      "Sluice" + route.fold("")(" via " + _) + filtering
    case _ => "Sluice"
  }

  override def inferSchema(
      session: SparkSession,
      options: Map[String, String],
      files: Seq[FileStatus]): Option[StructType] = SchemaInference.infer(session, options, files)

  /** Any ColumnVector, so that a file that falls back can return Spark's own. */
  override def vectorTypes(
      required: StructType,
      partitions: StructType,
      conf: SQLConf): Option[Seq[String]] = None

  override def buildReaderWithPartitionValues(
      session: SparkSession,
      dataSchema: StructType,
      partitionSchema: StructType,
      requiredSchema: StructType,
      filters: Seq[Filter],
      options: Map[String, String],
      hadoopConf: Configuration): PartitionedFile => Iterator[InternalRow] = {
    def sparks = super.buildReaderWithPartitionValues(
      session,
      dataSchema,
      partitionSchema,
      requiredSchema,
      filters,
      options,
      hadoopConf)
    decision.getOrElse(Native(Nil, Nil, Set.empty)) match {
      case LeftToSpark(_) => sparks
      case Native(claimed, planned, unused, _) =>
        val stored = SluiceFileFormat.stored(requiredSchema)
        val hints = planned ++ filters.flatMap(new SourceFilters(stored).expression)
        val query = ScanQuery(
          dataSchema,
          requiredSchema,
          partitionColumns = partitionSchema,
          filters = claimed,
          hints = hints,
          unused = unused)
        val spec = new ReadSpec(new ReadSite(session, options, Nil, hadoopConf), query)
        if (spec.fallbackReason.nonEmpty && claimed.isEmpty) sparks
        else
          new FileReader(
            spec.forTasks(),
            options.get(FileFormat.OPTION_RETURNING_BATCH).contains("true"),
            session)
    }
  }

  /** A decision is compared through the relation's options: see `Takeover`. */
  override def equals(other: Any): Boolean = other.isInstanceOf[SluiceFileFormat]

  override def hashCode(): Int = getClass.hashCode()
}

private[v1] object SluiceFileFormat {

  /** Without the row index, which arrives among the columns although no file holds it. */
  def stored(requiredSchema: StructType): StructType = StructType(
    requiredSchema.filter(_.name != ParquetFileFormat.ROW_INDEX_TEMPORARY_COLUMN_NAME))
}
