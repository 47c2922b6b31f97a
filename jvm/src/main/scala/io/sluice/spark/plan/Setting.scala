package io.sluice.spark.plan

import org.apache.spark.sql.internal.SQLConf

import io.sluice.spark.SluiceUnsupportedException

/**
 * One of [[SluiceConf]]'s.
 *
 * @param default for `SET -v`. Its readers have their own, since some mind whether it is set at all.
 */
private[spark] final class Setting[T](
    name: String,
    val default: Option[String],
    allowed: String,
    meaning: String)(parse: String => Option[T]) {

  val key: String = Setting.Prefix + name

  def description: String = s"$meaning It is $allowed."

  /** None unless it is set to a value that is allowed. */
  def in(conf: SQLConf): Option[T] = text(conf).map(Spellings.plain).flatMap(parse)

  def complaint(conf: SQLConf): Option[String] =
    text(conf).filter(_ => in(conf).isEmpty).map(text => s"$key must be $allowed, not '$text'")

  /** Fails as unsupported, so that the scan is left to Spark with the complaint for its reason. */
  def requireValid(conf: SQLConf): Unit =
    complaint(conf).foreach(reason => throw new SluiceUnsupportedException(reason))

  private def text(conf: SQLConf) =
    Option(conf.getConfString(key, null)).filter(Spellings.plain(_).nonEmpty)
}

private[spark] object Setting {
  val Prefix: String = "spark.sluice."
}
