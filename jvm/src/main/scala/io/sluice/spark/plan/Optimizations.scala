package io.sluice.spark.plan

import org.apache.spark.sql.internal.SQLConf

/** Which ways of saving work are on. None of them changes an answer. */
private[spark] final class Optimizations(conf: SQLConf) {
  private val disabled = SluiceConf.Disable.in(conf).getOrElse(Set.empty[String])

  def filters: Boolean = !disabled.contains("filters")

  def expressions: Boolean = !disabled.contains("expressions")

  def topN: Boolean = !disabled.contains("topn")

  def joins: Boolean = filters && !disabled.contains("joins")

  def aggregates: Boolean = !disabled.contains("aggregates")

  def footerCache: Boolean = !disabled.contains("cache")

  def skipping: Seq[String] = Optimizations.SkippingMethods.filterNot(disabled)
}

private[plan] object Optimizations {
  private val SkippingMethods = Seq("statistics", "dictionaries", "blooms", "pages")

  val Names: Seq[String] =
    Seq("filters", "expressions", "aggregates", "topn", "joins", "cache") ++ SkippingMethods

  /** By a word without its plural ending. */
  private val Meanings = Names.map(name => name.stripSuffix("s") -> Seq(name)).toMap ++ Map(
    "aggregation" -> Seq("aggregates"),
    "agg" -> Seq("aggregates"),
    "joinfilter" -> Seq("joins"),
    "footercache" -> Seq("cache"),
    "stat" -> Seq("statistics"),
    "dictionary" -> Seq("dictionaries"),
    "dict" -> Seq("dictionaries"),
    "bloomfilter" -> Seq("blooms"),
    "pageindex" -> Seq("pages"),
    "all" -> Names,
    "none" -> Nil)

  /** None if the list has a word that is not known. */
  def named(list: String): Option[Set[String]] = {
    def meaning(words: String) = Meanings.get(words.replaceAll("[-_\\s]", "").stripSuffix("s"))
    val meanings = list.split("[,;]").toSeq.map(_.trim).filter(_.nonEmpty).flatMap { item =>
      if (meaning(item).nonEmpty) Seq(meaning(item)) else item.split("\\s+").toSeq.map(meaning)
    }
    if (meanings.contains(None)) None else Some(meanings.flatten.flatten.toSet)
  }
}
