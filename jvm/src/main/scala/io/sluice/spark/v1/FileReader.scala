package io.sluice.spark.v1

import java.io.Closeable

import scala.collection.JavaConverters._

import org.apache.spark.TaskContext
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.connector.read.PartitionReader
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.util.{AccumulatorV2, LongAccumulator}

import io.sluice.spark.{NativeScan, TaskReader, TaskSpec}

/**
 * Reads one file for Spark's `FileScanRDD`, which takes batches in the guise of rows. It is sent to
 * the executors, so it must hold nothing of the session.
 */
private[v1] final class FileReader private (
    spec: TaskSpec,
    returnsBatches: Boolean,
    sparkCopiesRows: Boolean,
    counters: Map[String, FileReader.Counter])
    extends (PartitionedFile => Iterator[InternalRow])
    with Serializable {

  override def apply(file: PartitionedFile): Iterator[InternalRow] = {
    val files = TaskFiles.of(file)
    val task =
      files.reader(spec, _.metrics.foreach { case (label, value) => counters(label).add(value) })
    val finish = () => files.finishOne()
    try {
      if (returnsBatches) results(task.batches(file), finish)(Iterator.single)
      else if (spec.request.isEmpty) results(task.rows(file), finish)(Iterator.single)
      else if (sparkCopiesRows) results(task.batches(file), finish)(_.rowIterator.asScala)
      else {
        val copy = UnsafeProjection.create(spec.query.outputSchema)
        results(task.batches(file), finish)(_.rowIterator.asScala.map(copy))
      }
    } catch {
      case failure: Throwable =>
        finish()
        throw failure
    }
  }

  /** Spark closes only an iterator that is Closeable, and may do so more than once. */
  private def results[T](reader: PartitionReader[T], finish: () => Unit)(
      unpack: T => Iterator[Any]) =
    new Iterator[Any] with Closeable {
      private var ready: Iterator[Any] = Iterator.empty
      private var isClosed = false

      override def hasNext: Boolean = {
        while (!isClosed && !ready.hasNext) {
          // Spark looks for a kill only between results, and empty batches give no rows. Its own
          // exception for a kill would pass for a corrupt file here.
          if (TaskContext.get() != null && TaskContext.get().isInterrupted())
            throw new InterruptedException("The task was killed.")
          if (reader.next()) ready = unpack(reader.get()) else close()
        }
        !isClosed
      }

      override def next(): Any = if (hasNext) ready.next() else Iterator.empty.next()

      override def close(): Unit = if (!isClosed) {
        isClosed = true
        try reader.close()
        finally finish()
      }
    }.asInstanceOf[Iterator[InternalRow]]
}

private[v1] object FileReader {
  private type Counter = AccumulatorV2[java.lang.Long, java.lang.Long]

  def apply(spec: TaskSpec, returnsBatches: Boolean, session: SparkSession): FileReader = {
    // Spark's scan node has a fixed set of metrics, so ours go to the stage's accumulators.
    val labels =
      TaskReader.SplitsLeftToSpark +: spec.request.toSeq.flatMap(_ => NativeScan.metricLabels)
    val counters = labels.map { label =>
      val counter: Counter =
        if (label == NativeScan.PeakMemoryLabel) new PeakAccumulator else new LongAccumulator
      session.sparkContext.register(counter, s"Sluice: $label")
      label -> counter
    }
    // It copies a Parquet format's rows only while Parquet's vectorized reader is on.
    val sparkCopiesRows = session.sessionState.conf.parquetVectorizedReaderEnabled
    new FileReader(spec, returnsBatches, sparkCopiesRows, counters.toMap)
  }
}
