package io.sluice.spark

import java.io.Closeable

import org.apache.spark.sql.connector.read.PartitionReader
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.execution.vectorized.{ColumnVectorUtils, ConstantColumnVector}
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}

import io.sluice.spark.jni.{ArrowArray, SluiceVector}

/** Reads a task's splits one after another, each natively or else with Spark's reader. */
private[spark] final class TaskReader(spec: TaskSpec) extends Closeable {
  private val vectors = spec.vectorTypes.fields.map(field => new SluiceVector(field.dataType))
  private var scan: Option[NativeScan] = None
  private var splitsLeftToSpark = 0L

  def openBatches(file: PartitionedFile): PartitionReader[ColumnarBatch] = spec.request
    .flatMap(openNatively(_, file)).getOrElse(openWithSpark[ColumnarBatch](file))

  /** It gives batches if the scan is vectorized, and otherwise rows. */
  def openWithSpark[T](file: PartitionedFile): PartitionReader[T] =
    new PartitionReader[T] {
      splitsLeftToSpark += 1
      private val results: Iterator[Any] = spec.sparkReader(file)
      private var current: T = _

      override def next(): Boolean =
        results.hasNext && { current = results.next().asInstanceOf[T]; true }
      override def get(): T = current
      override def close(): Unit =
        results match {
          case closeable: Closeable => closeable.close()
          case _ =>
        }
    }

  /** By label. */
  def metrics: Seq[(String, Long)] = (TaskReader.SplitsLeftToSpark -> splitsLeftToSpark) +:
    scan.toSeq.flatMap(scan => NativeScan.metricLabels.zip(scan.metrics))

  override def close(): Unit = scan.foreach(_.close())

  private def openNatively(
      request: Array[Byte],
      file: PartitionedFile): Option[PartitionReader[ColumnarBatch]] =
    try {
      val native = scan.getOrElse(new NativeScan(request))
      scan = Some(native)
      native.openSplit(spec.storage.split(file.toPath, file.start, file.length))
      Some(new NativeBatches(native, file))
    } catch {
      case unsupported: SluiceUnsupportedException =>
        spec.fallback.permit(unsupported)
        None
    }

  private final class NativeBatches(native: NativeScan, file: PartitionedFile)
      extends PartitionReader[ColumnarBatch] {
    private val partitionValues = spec.partitionSchema.indices.map { index =>
      val vector = new ConstantColumnVector(0, spec.partitionSchema(index).dataType)
      ColumnVectorUtils.populate(vector, file.partitionValues, index)
      vector
    }
    private val batch = new ColumnarBatch((vectors.toSeq ++ partitionValues).toArray[ColumnVector])

    override def next(): Boolean = {
      val array = native.nextBatch()
      if (array != 0) {
        vectors.indices.foreach(index => vectors(index).point(ArrowArray.child(array, index)))
        batch.setNumRows(ArrowArray.length(array))
      }
      array != 0
    }

    override def get(): ColumnarBatch = batch

    /** The task's scan frees the split when it opens the next, or closes. */
    override def close(): Unit = ()
  }
}

private[spark] object TaskReader {
  val SplitsLeftToSpark: String = "splits read by Spark"
}
