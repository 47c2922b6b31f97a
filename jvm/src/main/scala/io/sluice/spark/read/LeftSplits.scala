package io.sluice.spark.read

import java.util.{List => JavaList}

import scala.collection.JavaConverters._

import org.apache.spark.SparkContext
import org.apache.spark.util.{AccumulatorV2, CollectionAccumulator}

import io.sluice.spark.jni.Json
import io.sluice.spark.plan.Seen

/** Splits that Spark's reader has read for one reason. `file` is that of the first. */
private[spark] final case class LeftSplits(reason: String, count: Long, bytes: Long, file: String) {
  def plus(other: LeftSplits): LeftSplits =
    copy(count = count + other.count, bytes = bytes + other.bytes)

  def json: String =
    Json.text(Json.obj("reason" -> reason, "splits" -> count, "bytes" -> bytes, "file" -> file))
}

private[spark] object LeftSplits {
  val OtherReasons: String = "other reasons"

  private val MostReasons = 10

  /** From the text of a list of them, as an event has it. */
  def parse(list: String): Seq[LeftSplits] = Json.parse(list).asScala.toVector.map { fields =>
    LeftSplits(
      fields.path("reason").asText,
      fields.path("splits").asLong,
      fields.path("bytes").asLong,
      fields.path("file").asText)
  }

  /** Reasons can name a column, so there is no end to them. */
  def merged(known: Seq[LeftSplits], more: LeftSplits): Seq[LeftSplits] = {
    val isOneTooMany = known.size >= MostReasons && !known.exists(_.reason == more.reason)
    val added = if (isOneTooMany) more.copy(reason = OtherReasons) else more
    val position = known.indexWhere(_.reason == added.reason)
    if (position < 0) known :+ added else known.updated(position, known(position).plus(added))
  }
}

/**
 * Sums up one scan's [[LeftSplits]], which tasks add as JSON. Tasks get one of Spark's own accumulators
 * in its place, because the thread that takes their results may not see Sluice's classes.
 */
private[spark] final class LeftSplitsAccumulator private (
    @volatile private var all: Seq[LeftSplits])
    extends LeftSplitsAccumulator.OfTask {

  override def isZero: Boolean = all.isEmpty
  override def copy(): LeftSplitsAccumulator = new LeftSplitsAccumulator(all)
  override def copyAndReset(): LeftSplitsAccumulator.OfTask = new CollectionAccumulator[String]
  override def reset(): Unit = all = Nil
  override def value: JavaList[String] = new java.util.ArrayList(all.map(_.json).asJava)
  override def merge(other: LeftSplitsAccumulator.OfTask): Unit = other.value.forEach(add(_))

  override def add(json: String): Unit = LeftSplits.parse(s"[$json]").foreach { splits =>
    LeftSplitsAccumulator.reasons.add(splits.reason)
    all = LeftSplits.merged(all, splits)
  }

  /** For EXPLAIN, after the reader's name. It is empty until a task has left a split. */
  def note: String = all.map { case LeftSplits(reason, count, _, file) =>
    s", but Spark read $count of the splits, because $reason (such as $file)"
  }.mkString
}

private[spark] object LeftSplitsAccumulator {
  type OfTask = AccumulatorV2[String, JavaList[String]]

  val Name: String = "Sluice: left to Spark"

  private val reasons = new Seen

  def apply(context: SparkContext): LeftSplitsAccumulator = {
    val accumulator = new LeftSplitsAccumulator(Vector.empty)
    context.register(accumulator, Name)
    accumulator
  }

  /** A metric can carry only a number. It is never 0. */
  def numberOf(reason: String): Long = (reason.hashCode & 0xffffffffL) + 1

  /** On the driver, once a task has reported it. */
  def reasonOf(number: Long): Option[String] = reasons.find(numberOf(_) == number)
}
