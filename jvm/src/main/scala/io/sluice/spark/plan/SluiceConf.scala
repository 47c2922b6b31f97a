package io.sluice.spark.plan

import java.util.Locale

import scala.util.Try

import org.apache.commons.text.similarity.LevenshteinDistance
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sluice.SparkInternals
import org.slf4j.LoggerFactory

/** Every setting that users have. */
private[spark] object SluiceConf {
  val Enabled: Setting[Boolean] = new Setting(
    "enabled",
    Some("true"),
    "true or false",
    "Whether Sluice takes over scans of Parquet, ORC, Delta and Iceberg.")(Spellings.boolean)

  val FallbackMode: Setting[String] = new Setting(
    "fallback",
    Some("allow"),
    "allow, error or strict",
    "Whether Spark's reader may read what is not native.")({
    case mode @ ("allow" | "error" | "strict") => Some(mode)
    case "allowed" | "warn" => Some("allow")
    case "fail" => Some("error")
    case other => Spellings.boolean(other).map(if (_) "allow" else "error")
  })

  val Disable: Setting[Set[String]] = new Setting(
    "disable",
    Some(""),
    s"a list from ${Optimizations.Names.mkString(", ")}",
    "Ways of saving work that are switched off.")(Optimizations.named)

  val Memory: Setting[Long] = new Setting(
    "memory",
    None,
    "a size such as 512m or 1.5g, of at least 1m",
    "The native memory of an executor's scans, by default half of its memory overhead.")(
    Spellings.bytes(_).filter(_ >= (1L << 20)))

  val AllMetrics: Setting[Boolean] =
    new Setting("metrics", Some("few"), "few or all", "Which counters a file scan shows.")(
      Map("few" -> false, "all" -> true).get)

  val StorageRoute: Setting[String] = new Setting(
    "storage.route",
    Some("auto"),
    "auto, hadoop or native",
    "Which client fetches a file's bytes.")({
    case route @ ("auto" | "hadoop" | "native") => Some(route)
    case "automatic" => Some("auto")
    case _ => None
  })

  val Retries: Setting[Long] = new Setting(
    "storage.retries",
    Some("8"),
    "a count such as 8",
    "How often a request to storage is tried again.")(text =>
    Try(text.toLong).toOption.filter(_ >= 0))

  val TimeoutMillis: Setting[Long] = new Setting(
    "storage.timeout",
    Some("30s"),
    "a time such as 30s or 2min",
    "When a request to storage counts as stalled.")(Spellings.millis(_).filter(_ > 0))

  /** `NativeLibrary` reads it, from the application's configuration. */
  private val LibraryDir = new Setting(
    "libraryDir",
    None,
    "a directory",
    "Where the native library is copied to be loaded. Only its value at launch counts.")(Some(_))

  private val OfEveryScan = Seq(Disable, Memory, AllMetrics, StorageRoute, Retries, TimeoutMillis)
  private val All = Seq(Enabled, FallbackMode, LibraryDir) ++ OfEveryScan

  private val log = LoggerFactory.getLogger("io.sluice.spark.SluiceConf")
  private val warned = new Seen

  /** For `SET -v`. Spark is given no check, because a job that sets a bad value must still start. */
  def register(): Unit = registration

  private lazy val registration: Unit =
    All.foreach(setting => SparkInternals.define(setting.key, setting.default, setting.description))

  /** Fails as unsupported for a value that is not allowed, and warns of keys that are not known. */
  def check(conf: SQLConf): Unit = {
    for (key <- conf.getAllConfs.keys if isUnknown(key) && warned.add(key))
      log.warn(s"Sluice has no setting $key, and ignores it. Did you mean ${nearest(key)}?")
    OfEveryScan.foreach(_.requireValid(conf))
  }

  private def isUnknown(key: String) =
    key.toLowerCase(Locale.ROOT).startsWith(Setting.Prefix) && !All.exists(_.key == key)

  /** Also by its last word alone, for those who leave out `storage`. */
  private def nearest(key: String) = {
    def spellings(key: String) = {
      val name = key.drop(Setting.Prefix.length).toLowerCase(Locale.ROOT)
      Seq(name, name.drop(name.lastIndexOf('.') + 1))
    }
    def distance(known: String) = spellings(key).zip(spellings(known)).map { case (typed, ours) =>
      LevenshteinDistance.getDefaultInstance.apply(typed, ours).intValue
    }
    All.map(_.key).minBy(known => (distance(known).min, distance(known).sum))
  }
}
