package io.sluice.spark.read

import scala.annotation.tailrec

import org.apache.spark.sql.catalyst.{FileSourceOptions, InternalRow}
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.execution.datasources.{
  FilePartition,
  PartitionedFile,
  SchemaColumnConvertNotSupportedException
}
import org.apache.spark.sql.execution.datasources.v2.FilePartitionReaderFactory
import org.apache.spark.sql.execution.sluice.RowBatcher
import org.apache.spark.sql.vectorized.ColumnarBatch

import io.sluice.spark.SluiceException

/**
 * Gives each task of a V2 scan one [[TaskReader]]. Spark's own reader of files drives it,
 * and so keeps `input_file_name()`, the options to ignore files, and its way of reporting errors.
 */
private[spark] abstract class SluiceReaderFactory(
    isColumnar: Boolean,
    fileOptions: FileSourceOptions)
    extends PartitionReaderFactory {

  protected val missingJar: java.io.Serializable = MissingJar.Notice

  protected def taskReader(partition: InputPartition): TaskReader

  protected def metrics(task: TaskReader): Seq[(String, Long)] = task.metrics

  /** Whether to throw a file's failure as it is. Spark's wrapper would hide our condition behind its own. */
  protected def isThrownAsIs(failure: Throwable): Boolean = failure.isInstanceOf[SluiceException]

  override def supportColumnarReads(partition: InputPartition): Boolean = isColumnar

  override def createReader(partition: InputPartition): PartitionReader[InternalRow] = {
    val task = taskReader(partition)
    new AllFiles[InternalRow](task, _.createReader(_), aggregatesOfNothing(task))
  }

  override def createColumnarReader(partition: InputPartition): PartitionReader[ColumnarBatch] = {
    val task = taskReader(partition)
    val first = aggregatesOfNothing(task).map(row =>
      new RowBatcher(Iterator(row), task.plan.outputSchema, 1).next())
    new AllFiles[ColumnarBatch](task, _.createColumnarReader(_), first)
  }

  /** Spark sums the partial counts, and a sum of none would be NULL. */
  private def aggregatesOfNothing(task: TaskReader) =
    task.plan.aggregates.filter(_.groups.isEmpty).map { aggregates =>
      InternalRow.fromSeq(
        aggregates.functions.map(call => if (call.function == "count") 0L else null))
    }

  private final class AllFiles[T](
      task: TaskReader,
      open: (PartitionReaderFactory, FilePartition) => PartitionReader[T],
      first: Option[T])
      extends PartitionReader[T] {
    private var calls = 0L
    private var unwrapped: Option[Throwable] = None

    private val opener = new FilePartitionReaderFactory {
      override def options: FileSourceOptions = fileOptions
      override def buildReader(file: PartitionedFile): PartitionReader[InternalRow] =
        oneFile(watched(task.rows(file)))
      override def buildColumnarReader(file: PartitionedFile): PartitionReader[ColumnarBatch] =
        oneFile(watched(task.batches(file)))
    }

    /** One of Spark's readers for each file, because it recurses on every file that gives no row. */
    private val later = task.files.iterator.map(file => open(opener, FilePartition(0, Array(file))))
    private var current = open(opener, FilePartition(0, Array.empty))

    @tailrec private def advance(): Boolean =
      if (current.next()) true
      else if (!later.hasNext) false
      else {
        current = later.next()
        advance()
      }

    private def leading = if (calls == 1) first else None

    override def next(): Boolean = {
      calls += 1
      val hasNext =
        try leading.nonEmpty || advance()
        catch { case wrapped: Throwable => throw unwrapped.getOrElse(wrapped) }
      // A task that runs many partitions in turn closes their readers only at its end.
      if (!hasNext) task.close()
      hasNext
    }

    override def get(): T = leading.getOrElse(current.get())

    override def currentMetricsValues(): Array[CustomTaskMetric] = ScanMetrics.ofTask(metrics(task))

    override def close(): Unit =
      try current.close()
      finally task.close()

    private def oneFile[R](reader: PartitionReader[R]) = new PartitionReader[R] {
      override def next(): Boolean =
        try watched(reader.next())
        catch {
          // `read.parquet` skips a file whose types do not match, but Spark 3.5's V2 loop would not.
          case mismatch: SchemaColumnConvertNotSupportedException
              if fileOptions.ignoreCorruptFiles =>
            throw new RuntimeException(mismatch)
        }
      override def get(): R = reader.get()
      override def close(): Unit = reader.close()
    }

    private def watched[R](read: => R): R =
      try read
      catch {
        case failure: Throwable if isThrownAsIs(failure) =>
          unwrapped = Some(failure)
          throw failure
      }
  }
}
