package io.sluice.spark

import java.io.Closeable

import scala.util.Try

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.read.PartitionReader
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.execution.datasources.parquet.ParquetReadSupport
import org.apache.spark.sql.execution.vectorized.{ColumnVectorUtils, ConstantColumnVector}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}

import io.sluice.spark.jni.{ArrowArray, SluiceVector}

/** Reads a task's splits, each natively or else with Spark's reader. They must be asked for in turn. */
private[spark] final class TaskReader(spec: TaskSpec, files: IndexedSeq[PartitionedFile])
    extends Closeable {

  /** Each output column is a native vector, or else has a position among the partition values. */
  private val outputs =
    ParquetReadSupport.expandUDT(spec.query.outputSchema).zip(spec.query.partitionPositions).map {
      case (field, partition) => partition.toRight(new SluiceVector(field.dataType))
    }
  private val vectors = outputs.flatMap(_.left.toOption).toArray
  private var scan: Option[NativeScan] = None
  private var splitsLeftToSpark = 0L
  private val describe = spec.files.forTask()
  private var hasRemoteFiles = false

  /** The files from `next` until `queuedEnd` are in the native scan's queue. */
  private var next = 0
  private var queuedEnd = 0

  def batches(file: PartitionedFile): PartitionReader[ColumnarBatch] =
    spec.request.flatMap(openNatively(_, file)).getOrElse(leftToSpark.batches(file))

  /** Only for a scan that is left to Spark as a whole. */
  def rows(file: PartitionedFile): PartitionReader[InternalRow] = leftToSpark.rows(file)

  /** By label. */
  def metrics: Seq[(String, Long)] =
    (TaskReader.SplitsLeftToSpark -> splitsLeftToSpark) +: scan.toSeq.flatMap(scan =>
      NativeScan.metricLabels.zip(scan.metrics))

  override def close(): Unit = scan.foreach(_.close())

  private def leftToSpark = {
    splitsLeftToSpark += 1
    spec.sparkReader
  }

  private def openNatively(
      request: Array[Byte],
      file: PartitionedFile): Option[PartitionReader[ColumnarBatch]] =
    try {
      val position = next
      next += 1
      if (!files
          .lift(position)
          .exists(due => due.start == file.start && due.filePath == file.filePath)) {
        throw new SluiceException(
          "SLUICE_INTERNAL_ERROR",
          s"${file.filePath} was asked for out of turn.")
      }
      val native = scan.getOrElse(new NativeScan(request))
      scan = Some(native)
      if (queuedEnd <= position) queue(native, position)
      if (hasRemoteFiles) {
        // A file that cannot be described fails in its own turn.
        val ahead = queuedEnd until files.size.min(next + TaskReader.MostFilesAhead)
        ahead.forall(later => Try(queue(native, later)).isSuccess)
      }
      native.openNextSplit()
      Some(new NativeBatches(native, file))
    } catch {
      case unsupported: SluiceUnsupportedException =>
        spec.fallback.permit(unsupported)
        None
    }

  private def queue(native: NativeScan, position: Int): Unit = {
    val metadata = spec.query.metadata.map(_.dataType).collect { case fields: StructType =>
      "metadata" -> Literals.encode(FileMetadata.constants(fields, files(position)), fields)
    }
    val split = describe(files(position)).including(metadata)
    native.queueSplit(split)
    hasRemoteFiles ||= split.hadoop.nonEmpty
    queuedEnd = position + 1
  }

  private final class NativeBatches(native: NativeScan, file: PartitionedFile)
      extends PartitionReader[ColumnarBatch] {
    private val batch = new ColumnarBatch(
      outputs.map(_.fold[ColumnVector](identity, partitionValue)).toArray)

    private def partitionValue(position: Int) = {
      val vector = new ConstantColumnVector(0, spec.query.partitionColumns(position).dataType)
      ColumnVectorUtils.populate(vector, file.partitionValues, position)
      vector
    }

    override def next(): Boolean = {
      val array = native.nextBatch()
      batch.setNumRows(if (array == 0) 0 else ArrowArray.length(array))
      // An empty batch has no columns.
      if (batch.numRows > 0)
        vectors.indices.foreach(index => vectors(index).point(ArrowArray.child(array, index)))
      array != 0
    }

    override def get(): ColumnarBatch = batch

    /** The task's scan frees the split when it opens the next, or closes. */
    override def close(): Unit = ()
  }
}

private[spark] object TaskReader {
  val SplitsLeftToSpark: String = "splits read by Spark"

  private val MostFilesAhead = 32
}
