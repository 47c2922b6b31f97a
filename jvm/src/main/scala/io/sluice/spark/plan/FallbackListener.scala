package io.sluice.spark.plan

import java.io.Closeable
import java.util.UUID

import scala.collection.JavaConverters._
import scala.collection.concurrent.TrieMap

import org.apache.spark.SparkContext
import org.apache.spark.util.{CollectionAccumulator, LongAccumulator}

/** Hears of each fallback of one scan, on the driver or in a task. The scan finds it by an option. */
private[spark] final class FallbackListener(val scan: String, context: SparkContext)
    extends Closeable {
  private val id = UUID.randomUUID.toString
  private val inbox =
    FallbackListener.Inbox(context.collectionAccumulator, context.longAccumulator)
  FallbackListener.open(id) = inbox

  def option: (String, String) = FallbackListener.OptionKey -> id

  def report(reason: String): Unit = inbox.reports.add(reason -> None)

  def reports: Seq[FallbackListener.Report] = inbox.reports.value.asScala.toVector.distinct

  def hasReadNatively: Boolean = inbox.nativeSplits.sum > 0

  override def close(): Unit = FallbackListener.open.remove(id): Unit
}

private[spark] object FallbackListener {

  /** A reason, and the file unless it holds for the whole scan. */
  type Report = (String, Option[String])

  final case class Inbox(reports: CollectionAccumulator[Report], nativeSplits: LongAccumulator)

  private val OptionKey = "sluice.listener"
  private val open = TrieMap.empty[String, Inbox]

  def of(options: Map[String, String]): Option[Inbox] = options.get(OptionKey).flatMap(open.get)
}
