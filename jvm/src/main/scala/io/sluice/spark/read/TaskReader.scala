package io.sluice.spark.read

import java.io.Closeable

import scala.util.Try

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.read.PartitionReader
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.execution.vectorized.{ColumnVectorUtils, ConstantColumnVector}
import org.apache.spark.sql.sluice.SparkInternals
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}

import io.sluice.spark.SluiceException
import io.sluice.spark.plan.{Fallback, FileMetadata, Literals, ScanPlan, UserDefinedTypes}
import io.sluice.spark.storage.FileAccess

/** All that a task needs to read its splits. It is sent to the executors, so it holds no session. */
private[spark] final case class SplitReaders(
    plan: ScanPlan,
    access: FileAccess,
    fallback: Fallback,
    sparkReader: SparkReader,
    leftSplits: LeftSplitsAccumulator.OfTask)

/**
 * Reads a task's splits, each natively or else with Spark's reader. They must be asked for in turn.
 * One native scan serves them all, so it is the place for whatever a task keeps between splits.
 *
 * @param onDropped hears of rows that the replaced reader would have returned, and that were dropped
 */
private[spark] final class TaskReader(
    readers: SplitReaders,
    val files: IndexedSeq[PartitionedFile],
    onDropped: Long => Unit = _ => ())
    extends Closeable {
  val plan: ScanPlan = readers.plan

  private val partitionPositions = plan.output.partitionPositions(plan.schema)

  /** Of the output columns that are not partition values. */
  private val nativeTypes =
    UserDefinedTypes.expanded(plan.outputSchema).zip(partitionPositions).collect {
      case (field, None) => field.dataType
    }
  private var droppedNatively = 0L
  private var scan: Option[NativeScan] = None
  private val counts = new SplitCounts(readers.leftSplits)
  private val describe = readers.access.forTask()
  private var hasRemoteFiles = false

  /** The files from `next` until `queuedEnd` are in the native scan's queue. */
  private var next = 0
  private var queuedEnd = 0

  def batches(file: PartitionedFile): PartitionReader[ColumnarBatch] =
    plan.request
      .toRight(plan.fallbackReason.mkString)
      .flatMap(openNatively(_, file))
      .fold(leftToSpark(file, _).batches(file, countDropped), identity)

  /** Only for a scan that is left to Spark as a whole. */
  def rows(file: PartitionedFile): PartitionReader[InternalRow] =
    leftToSpark(file, plan.fallbackReason.mkString).rows(file, countDropped)

  /** By label. */
  def metrics: Seq[(String, Long)] = counts.metrics ++ scan.toSeq.flatMap { native =>
    native.metrics :+ (ScanMetrics.RowsKept -> rowsKept(native))
  }

  override def close(): Unit = {
    counts.report()
    scan.foreach(_.close())
  }

  /** The source's own aggregates return groups in the place of rows. */
  private def rowsKept(native: NativeScan) = {
    val groups = if (plan.aggregates.isEmpty) 0L else native.counter(ScanMetrics.returnedRows)
    (ScanMetrics.reducedRows.map(native.counter).sum - groups).max(0)
  }

  /** They count as input, as they would if Spark's Filter had dropped them. */
  private def countDropped(rows: Long): Unit = if (rows > 0) {
    SparkInternals.countInputRecords(rows)
    onDropped(rows)
  }

  private def leftToSpark(file: PartitionedFile, reason: String) = {
    counts.addLeftToSpark(file, reason)
    readers.sparkReader
  }

  private def openNatively(
      request: Array[Byte],
      file: PartitionedFile): Either[String, PartitionReader[ColumnarBatch]] =
    readers.fallback.attempt {
      val position = next
      next += 1
      val isDue =
        files.lift(position).exists(due => due.start == file.start && due.filePath == file.filePath)
      if (!isDue) {
        throw new SluiceException(
          "SLUICE_INTERNAL_ERROR",
          s"${file.filePath} was asked for out of turn.")
      }
      val native = scan.getOrElse(start(request))
      if (queuedEnd <= position) queue(native, position)
      if (hasRemoteFiles) {
        // A file that cannot be described fails in its own turn.
        val ahead = queuedEnd until files.size.min(next + TaskReader.MostFilesAhead)
        ahead.forall(later => Try(queue(native, later)).isSuccess)
      }
      native.openNextSplit()
      counts.addNative(file)
      readers.fallback.listener.foreach(_.nativeSplits.add(1))
      new NativeBatches(native, file)
    }

  private def start(request: Array[Byte]) = {
    val native = new NativeScan(request, nativeTypes)
    scan = Some(native)
    plan.joinFilters.foreach(native.addJoinFilter)
    native
  }

  private def queue(native: NativeScan, position: Int): Unit = {
    val metadata = plan.schema.metadata.map(_.dataType).collect { case fields: StructType =>
      "metadata" -> Literals.encode(FileMetadata.constants(fields, files(position)), fields)
    }
    val split = describe(files(position))
      .including(metadata)
      .including(plan.parameters.encoded.map("parameters" -> _))
    native.queueSplit(split)
    hasRemoteFiles ||= split.hadoop.nonEmpty
    queuedEnd = position + 1
  }

  private final class NativeBatches(native: NativeScan, file: PartitionedFile)
      extends PartitionReader[ColumnarBatch] {
    private val batch = {
      val vectors = native.vectors.iterator
      new ColumnarBatch(
        partitionPositions.map(_.fold[ColumnVector](vectors.next())(partitionValue)).toArray)
    }

    private def partitionValue(position: Int) = {
      val vector = new ConstantColumnVector(0, plan.schema.partitions(position).dataType)
      ColumnVectorUtils.populate(vector, file.partitionValues, position)
      vector
    }

    private lazy val aggregate = NativeAggregate.above(plan.outputSchema).map { aggregate =>
      aggregate.enterPartition(file.partitionValues, plan.schema.partitions)
      aggregate
    }

    override def next(): Boolean = {
      val rows = native.nextBatch(aggregate)
      batch.setNumRows(rows.getOrElse(0))
      val deleted = if (plan.returnsDeletedRows) native.counter(ScanMetrics.deletedRows) else 0L
      val dropped = (rowsKept(native) + deleted).max(droppedNatively)
      countDropped(dropped - droppedNatively)
      droppedNatively = dropped
      if (rows.isEmpty) native.countJoinDrops()
      rows.nonEmpty
    }

    override def get(): ColumnarBatch = batch

    /** The task's scan frees the split when it opens the next, or closes. */
    override def close(): Unit = ()
  }
}

private object TaskReader {
  private val MostFilesAhead = 32
}
