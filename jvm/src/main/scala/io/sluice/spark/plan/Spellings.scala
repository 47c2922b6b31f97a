package io.sluice.spark.plan

import java.util.Locale

/** The ways in which people write a setting's value. All but `plain` take what `plain` gives. */
private[plan] object Spellings {
  private val Quoted = """(?s)(["'])(.*)\1""".r
  private val Amount = """(\d+\.?\d*|\.\d+)\s*([a-z]*)""".r

  private val ByteUnits = Map("" -> BigDecimal(1), "b" -> BigDecimal(1)) ++ (for {
    (prefix, index) <- "kmgtp".zipWithIndex
    suffix <- Seq("", "b", "i", "ib")
  } yield s"$prefix$suffix" -> BigDecimal(1024).pow(index + 1))

  private val MilliUnits = Seq(
    0.001 -> Seq("us"),
    1.0 -> Seq("", "ms", "msec", "millis", "millisecond", "milliseconds"),
    1e3 -> Seq("s", "sec", "secs", "second", "seconds"),
    6e4 -> Seq("m", "min", "mins", "minute", "minutes"),
    36e5 -> Seq("h", "hr", "hrs", "hour", "hours"),
    864e5 -> Seq("d", "day", "days")).flatMap { case (millis, names) =>
    names.map(_ -> BigDecimal(millis))
  }.toMap

  /** SQL's SET keeps quotes as part of the value. */
  def plain(text: String): String = (text.trim match {
    case Quoted(_, inner) => inner.trim
    case other => other
  }).toLowerCase(Locale.ROOT)

  def boolean(text: String): Option[Boolean] = Some(text).collect {
    case "true" | "on" | "yes" | "1" | "enable" | "enabled" => true
    case "false" | "off" | "no" | "0" | "disable" | "disabled" => false
  }

  def bytes(text: String): Option[Long] = amount(text, ByteUnits)

  def millis(text: String): Option[Long] = amount(text, MilliUnits)

  private def amount(text: String, units: Map[String, BigDecimal]) = text match {
    case Amount(number, unit) =>
      units.get(unit).map(size => (BigDecimal(number) * size).toBigInt).collect {
        case whole if whole.isValidLong => whole.toLong
      }
    case _ => None
  }
}
