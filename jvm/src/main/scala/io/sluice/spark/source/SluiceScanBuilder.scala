package io.sluice.spark.source

import org.apache.spark.sql.catalyst.expressions.{AttributeSet, Expression, IsNotNull, PythonUDF}
import org.apache.spark.sql.connector.expressions.aggregate.Aggregation
import org.apache.spark.sql.connector.read.{Scan, SupportsPushDownAggregates, SupportsPushDownLimit}
import org.apache.spark.sql.execution.datasources.PartitioningAwareFileIndex
import org.apache.spark.sql.execution.datasources.v2.FileScanBuilder
import org.apache.spark.sql.types.{StructField, StructType}

import io.sluice.spark.formats.FormatReader
import io.sluice.spark.plan._

/** Answers what Spark asks of a source, step by step, and then plans the scan. */
private[source] final class SluiceScanBuilder(
    reader: FormatReader,
    fileIndex: PartitioningAwareFileIndex,
    dataSchema: StructType)
    extends FileScanBuilder(reader.context.session, fileIndex, dataSchema)
    with SupportsPushDownAggregates
    with SupportsPushDownLimit {

  private val conf = reader.conf
  private val optimizations = new Optimizations(conf)

  /** A scan that is sure to be left to Spark is faster if it promises nothing. */
  private val mayBeNative = reader.replaced.mayBeNative(conf)
  private val stored = reader.replaced.stored(StructType(dataSchema.filterNot(isPartitionColumn)))

  private var filter = SplitFilter()
  private var computed = ComputedFilter()
  private var isExactAsWritten = true
  private var aggregate: Option[Aggregates] = None
  private var limit: Option[Int] = None

  override protected val supportsNestedSchemaPruning: Boolean = true

  private def isPartitionColumn(field: StructField) =
    fileIndex.partitionSchema.exists(partition => conf.resolver(partition.name, field.name))

  override def pushFilters(filters: Seq[Expression]): Seq[Expression] = {
    super.pushFilters(filters): Unit
    // Listing cannot run a Python UDF. Spark's builder would try, or else forget the condition.
    partitionFilters = partitionFilters.filterNot(_.exists(_.isInstanceOf[PythonUDF]))
    val (conjuncts, storedNames) = (filters.diff(partitionFilters), stored.fieldNames.toSet)
    val tested = AttributeSet(conjuncts).toSeq.filter(column => storedNames(column.name))
    val mayDropRows = mayBeNative && optimizations.filters && filters.forall(_.deterministic)
    filter = Pushdown.split(
      conjuncts,
      tested,
      skipBy = conjuncts.filter(_.deterministic).flatMap(Conditions.impliedFor(_, tested)),
      mayDropRows,
      conf)
    if (mayDropRows)
      computed = Pushdown.computed(ComputedFilter.inSparksOrder(filter.residual), tested, conf)
    if (feedsJoin(filters)) filters else filter.residual
  }

  /**
   * Spark prunes the other side of a join by this one only while it sees a selective Filter here.
   * A builder is not shown the join, but its key arrives as a NOT NULL that nothing else explains.
   */
  private def feedsJoin(filters: Seq[Expression]): Boolean = {
    val (nullChecks, others) = filters.partition(_.isInstanceOf[IsNotNull])
    val tested = others.flatMap(Conditions.balanced(_)).flatMap(ColumnPath.allIn).toSet
    others.nonEmpty && nullChecks.flatMap(ColumnPath.allIn).exists(!tested(_))
  }

  /** Never, but only this call shows an AVG before Spark makes a SUM and a COUNT of it. */
  override def supportCompletePushDown(aggregation: Aggregation): Boolean = {
    isExactAsWritten &&= partial(aggregation).nonEmpty
    false
  }

  override def pushAggregation(aggregation: Aggregation): Boolean = {
    val isAllowed = isExactAsWritten && mayBeNative && optimizations.aggregates
    aggregate = if (isAllowed) partial(aggregation) else None
    aggregate.nonEmpty
  }

  private def partial(aggregation: Aggregation) =
    AggregatePushdown.of(aggregation, stored, fileIndex.partitionSchema)

  override def pushLimit(rows: Int): Boolean = {
    limit = if (aggregate.isEmpty) Some(rows) else None
    limit.nonEmpty
  }

  override def build(): Scan = {
    val plan = aggregate match {
      case Some(aggregates) =>
        val grouped = fileIndex.partitionSchema.filter(field =>
          aggregates.groups.exists(_.path == Seq(field.name)))
        val schema = ScanSchema(dataSchema, new StructType(), partitions = StructType(grouped))
        Pushdown.plan(reader, schema, filter, aggregates)
      case None =>
        val names = dataSchema.fieldNames.toSet
        val (columns, metadata) = readDataSchema().partition(field => names(field.name))
        val schema =
          ScanSchema(dataSchema, StructType(columns), metadata.headOption, readPartitionSchema())
        Pushdown.plan(reader, schema, filter, Rows, limit).withComputed(computed)
    }
    new SluiceScan(reader, plan, fileIndex, partitionFilters, dataFilters)
  }
}
