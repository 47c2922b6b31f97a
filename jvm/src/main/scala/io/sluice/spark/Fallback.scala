package io.sluice.spark

import java.util.Locale
import java.util.concurrent.ConcurrentHashMap

import org.apache.spark.sql.internal.SQLConf
import org.slf4j.LoggerFactory

/** What to do when a scan or a file cannot be read natively. */
private[spark] final case class Fallback(isAllowed: Boolean) {

  /** Returns if Spark's reader may take over. Each reason is a warning once per JVM. */
  def permit(unsupported: SluiceUnsupportedException): Unit = {
    if (!isAllowed) throw unsupported
    val subject = unsupported.file.getOrElse("a scan")
    val message = s"Sluice leaves $subject to Spark's reader: ${unsupported.reason}"
    if (Fallback.warned.add(unsupported.reason)) Fallback.log.warn(message)
    else Fallback.log.info(message)
  }
}

private[spark] object Fallback {
  val Key: String = "spark.sluice.fallback"

  private val log = LoggerFactory.getLogger(classOf[Fallback])
  private val warned = ConcurrentHashMap.newKeySet[String]()

  def of(conf: SQLConf): Fallback =
    conf.getConfString(Key, "allow").toLowerCase(Locale.ROOT) match {
      case "allow" => Fallback(isAllowed = true)
      case "error" => Fallback(isAllowed = false)
      case other =>
        throw new IllegalArgumentException(s"$Key must be allow or error, not '$other'.")
    }
}
