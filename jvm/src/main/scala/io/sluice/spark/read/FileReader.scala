package io.sluice.spark.read

import java.io.Closeable

import scala.collection.JavaConverters._

import org.apache.spark.TaskContext
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.connector.read.PartitionReader
import org.apache.spark.sql.execution.datasources.PartitionedFile

/**
 * Reads one file for Spark's `FileScanRDD`, which takes batches in the guise of rows. It is sent to
 * the executors, so it must hold nothing of the session.
 */
private[spark] final class FileReader private (
    readers: SplitReaders,
    returnsBatches: Boolean,
    sparkCopiesRows: Boolean,
    metrics: FileScanMetrics)
    extends (PartitionedFile => Iterator[InternalRow])
    with Serializable {

  val missingJar: java.io.Serializable = MissingJar.Notice

  override def apply(file: PartitionedFile): Iterator[InternalRow] = {
    val files = TaskFiles.of(file)
    val task = files.reader(readers, task => metrics.add(task.metrics))
    val finish = () => files.finishOne()
    try {
      if (returnsBatches) results(task.batches(file), finish)(Iterator.single)
      else if (!readers.plan.isNative) results(task.rows(file), finish)(Iterator.single)
      else if (sparkCopiesRows) results(task.batches(file), finish)(_.rowIterator.asScala)
      else {
        val copy = UnsafeProjection.create(readers.plan.outputSchema)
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

private[spark] object FileReader {
  private type Read = PartitionedFile => Iterator[InternalRow]

  def apply(
      readers: SplitReaders,
      returnsBatches: Boolean,
      metrics: FileScanMetrics,
      session: SparkSession): FileReader = {
    // Spark copies a Parquet format's rows only while Parquet's vectorized reader is on.
    val sparkCopiesRows = session.sessionState.conf.parquetVectorizedReaderEnabled
    new FileReader(readers, returnsBatches, sparkCopiesRows, metrics)
  }

  /** Spark's own reader, with each of its splits counted. */
  def counted(sparks: Read, reason: String, metrics: FileScanMetrics): Read = { file =>
    val counts = new SplitCounts(metrics.leftSplits)
    counts.addLeftToSpark(file, reason)
    counts.report()
    metrics.add(counts.metrics)
    sparks(file)
  }
}
