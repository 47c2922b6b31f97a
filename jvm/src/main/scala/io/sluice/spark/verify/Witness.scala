package io.sluice.spark.verify

import java.io.Closeable
import java.util.UUID

import scala.collection.JavaConverters._
import scala.collection.concurrent.TrieMap

import org.apache.spark.SparkContext
import org.apache.spark.util.CollectionAccumulator

import io.sluice.spark.ScanLeftToSpark

/** Hears of each fallback of one scan, on the driver or in a task. The scan finds it by an option. */
private[verify] final class Witness(scan: String, context: SparkContext) extends Closeable {
  private val id = UUID.randomUUID.toString
  private val heard = context.collectionAccumulator[Witness.Report]
  Witness.open(id) = heard

  def option: (String, String) = Witness.OptionKey -> id

  def hear(reason: String): Unit = heard.add(reason -> None)

  def findings: Seq[ScanLeftToSpark] =
    heard.value.asScala.toVector.distinct.groupBy(_._1).toSeq.sortBy(_._1).map {
      case (reason, reports) => ScanLeftToSpark(scan, reason, reports.flatMap(_._2).sorted)
    }

  override def close(): Unit = Witness.open.remove(id): Unit
}

private[spark] object Witness {

  /** A reason, and the file unless it holds for the whole scan. */
  type Report = (String, Option[String])

  private val OptionKey = "sluice.witness"
  private val open = TrieMap.empty[String, CollectionAccumulator[Report]]

  def of(options: Map[String, String]): Option[CollectionAccumulator[Report]] =
    options.get(OptionKey).flatMap(open.get)
}
