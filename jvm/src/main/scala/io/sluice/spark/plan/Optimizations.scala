package io.sluice.spark.plan

import java.util.Locale

import org.apache.spark.sql.internal.SQLConf

/** Which ways of saving work are on. None of them changes an answer. */
private[spark] final class Optimizations(conf: SQLConf) {
  private val Key = "spark.sluice.disable"
  private val SkippingMethods = Seq("statistics", "dictionaries", "blooms", "pages")
  private val Names =
    Seq("filters", "expressions", "aggregates", "topn", "joins", "cache") ++ SkippingMethods

  private val disabled =
    conf.getConfString(Key, "").toLowerCase(Locale.ROOT).split(',').map(_.trim).filter(_.nonEmpty)
  disabled.foreach { name =>
    require(Names.contains(name), s"$Key takes a list of ${Names.mkString(", ")}, and not '$name'.")
  }

  def filters: Boolean = !disabled.contains("filters")

  def expressions: Boolean = !disabled.contains("expressions")

  def topN: Boolean = !disabled.contains("topn")

  def joins: Boolean = filters && !disabled.contains("joins")

  def aggregates: Boolean = !disabled.contains("aggregates")

  def footerCache: Boolean = !disabled.contains("cache")

  def skipping: Seq[String] = SkippingMethods.filterNot(disabled.contains(_))
}
