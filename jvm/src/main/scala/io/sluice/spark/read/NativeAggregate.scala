package io.sluice.spark.read

import scala.util.control.NonFatal

import org.apache.spark.SparkEnv
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Coalesce, Literal, MutableProjection, Predicate}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}

import io.sluice.spark.jni.{Json, Library, Native, SumOverflow}
import io.sluice.spark.plan.{AggregateTask, Conditions, Literals}

/**
 * One task's partial aggregate. The native scan under it hands it rows directly, so all that comes up
 * through Spark's scan node is rows for Catalyst: those that a kernel has declined, and those of files
 * that are left to Spark. Their errors are raised here, where no option to ignore files can hide them.
 */
private[spark] final class NativeAggregate(
    task: AggregateTask,
    scanned: Iterator[ColumnarBatch],
    onEvaluated: Int => Unit)
    extends NativeOperator(
      task.types,
      Library.createAggregate(task.request, NativeAggregate.taskSlots, _)) {

  private val result = new ColumnarBatch(task.columns.map(vectors(_)).toArray[ColumnVector])
  private var hasInput = true

  /** For Catalyst, which has come as far as `nextRow`. */
  private var declined = new ColumnarBatch(Array.empty[ColumnVector])
  private var nextRow = 0

  // Most tasks never need these compiled. Spark's Filter stops at a conjunct that is NULL.
  private lazy val keeps =
    Predicate.create(
      Conditions
        .all(task.filters.map(filter => Coalesce(Seq(filter, Literal(false)))))
        .getOrElse(Literal(true)))
  private lazy val evaluated = new EvaluatedRows(task.inputs.map(_.dataType).toArray)
  private lazy val project = MutableProjection.create(task.inputs).target(evaluated)

  /** Spark's partial rows. Each batch is valid until the next is asked for. */
  def batches: Iterator[ColumnarBatch] =
    Iterator.continually(nextResult()).takeWhile(identity).map(_ => result)

  private[read] def enterPartition(values: InternalRow, schema: StructType): Unit = {
    val encoded = schema.zipWithIndex.map { case (field, position) =>
      Literals.encode(values.get(position, field.dataType), field.dataType)
    }
    call(Native.setParameters(_, Json.bytes(task.subqueries ++ encoded)))
  }

  private def nextResult(): Boolean = {
    var rows = ready()
    while (rows.isEmpty && hasInput) {
      if (nextRow < declined.numRows) evaluateSome() else pull()
      rows = ready()
    }
    rows.foreach(result.setNumRows)
    if (rows.isEmpty) close()
    rows.nonEmpty
  }

  private def pull(): Unit = {
    NativeAggregate.fed.set(this)
    try {
      hasInput = scanned.hasNext
      if (hasInput) {
        declined = scanned.next()
        nextRow = 0
        onEvaluated(declined.numRows)
      } else call(Native.endInput)
    } finally NativeAggregate.fed.remove()
  }

  private def ready(): Option[Int] =
    try fetch(Native.nextBatch)
    catch {
      case overflow: SumOverflow =>
        task.overflows(overflow.function).foreach(_.eval())
        throw overflow
    }

  /** A sum may overflow in the rows before one that fails, and Spark would raise that first. */
  private def evaluateSome(): Unit = {
    def add() = call(evaluated.sendTo)
    try evaluateUntilFull()
    catch {
      case NonFatal(failure) =>
        add()
        ready(): Unit
        throw failure
    }
    add()
  }

  private def evaluateUntilFull(): Unit = {
    val (isFiltered, project, evaluated) = (task.filters.nonEmpty, this.project, this.evaluated)
    while (nextRow < declined.numRows && !evaluated.isFull) {
      val row = declined.getRow(nextRow)
      nextRow += 1
      if (isFiltered && !keeps.eval(row)) evaluated.drop()
      else {
        project(row)
        evaluated.keep()
      }
    }
  }

  private def reads(schema: StructType) = schema == task.scanSchema
}

private[spark] object NativeAggregate {

  /** Spark's scan node lies between the two, and passes nothing down to its reader. */
  private val fed = new ThreadLocal[NativeAggregate]

  /** The one that is asking a scan with this output for a batch. */
  private[read] def above(scanSchema: StructType): Option[NativeAggregate] =
    Option(fed.get).filter(_.reads(scanSchema))

  private def taskSlots = {
    val conf = SparkEnv.get.conf
    val localCores =
      """local\[(\d+).*""".r.unapplySeq(conf.get("spark.master", "")).map(_.head.toInt)
    val cores = localCores.getOrElse(
      conf.getInt("spark.executor.cores", Runtime.getRuntime.availableProcessors))
    (cores / conf.getDouble("spark.task.cpus", 1)).toInt
  }
}
