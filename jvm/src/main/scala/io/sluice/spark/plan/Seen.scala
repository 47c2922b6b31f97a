package io.sluice.spark.plan

import scala.collection.mutable

/** The latest texts of some kind, so that each is logged once. */
private[spark] final class Seen {
  private val Most = 1000
  private val texts = mutable.LinkedHashSet.empty[String]

  /** Whether it is new. */
  def add(text: String): Boolean = synchronized {
    if (texts.size >= Most) texts -= texts.head
    texts.add(text)
  }

  def find(test: String => Boolean): Option[String] = synchronized(texts.find(test))
}
