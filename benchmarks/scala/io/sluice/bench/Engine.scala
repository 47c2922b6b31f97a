package io.sluice.bench

import scala.util.Try

/** A way to read. `marker` is in each plan in which it does the reading. */
final case class Engine(
    name: String,
    format: String,
    marker: String,
    settings: Map[String, String] = Map.empty,
    options: Map[String, String] = Map.empty) {
  def also(name: String, more: (String, String)*): Engine =
    copy(name = name, settings = settings ++ more)

  def isComet: Boolean = settings.contains("spark.comet.enabled")
}

object Engine {

  /** Comet is on the class path only for the Spark that it is built for. */
  val hasComet: Boolean = Try(Class.forName("org.apache.spark.CometPlugin")).isSuccess

  private val CometOperators = Seq(
    "project",
    "filter",
    "sort",
    "localLimit",
    "globalLimit",
    "broadcastHashJoin",
    "broadcastExchange",
    "hashJoin",
    "broadcastNestedLoopJoin",
    "sortMergeJoin",
    "aggregate",
    "collectLimit",
    "coalesce",
    "union",
    "expand",
    "explode",
    "window",
    "takeOrderedAndProject")

  val Spark: Engine = Engine("Spark", "parquet", "Format: Parquet,")
  val Source: Engine = Engine("Source", "sluice", "SluiceScan")
  val Takeover: Engine =
    Engine("Takeover", "parquet", "Format: Sluice", Map("spark.sluice.enabled" -> "true"))
  val OverOrc: Seq[Engine] = Seq(
    Spark.copy(format = "orc", marker = "Format: ORC,"),
    Source.copy(options = Map("fileFormat" -> "orc")),
    Takeover.copy(format = "orc"))
  val Delta: Engine = Engine("Delta", "delta", "Format: Parquet,")
  val Iceberg: Engine = Engine("Iceberg", "iceberg", "BatchScan")

  /** The same table format, taken over. */
  def withSluice(own: Engine): Engine =
    Takeover.copy(format = own.format, marker = if (own == Delta) Takeover.marker else "Sluice")

  val Replay: Engine = Engine("Ceiling", classOf[ReplaySource].getName, "replay")

  /** Comet's whole engine, on the same files: its scan, its operators and its shuffle. */
  def withComet(own: Engine): Engine = own
    .copy(marker =
      if (own.format == Iceberg.format) "CometIcebergNativeScan" else "CometNativeScan")
    .also(
      "Comet, whole",
      "spark.comet.enabled" -> "true",
      "spark.comet.shuffle.enabled" -> "true",
      "spark.comet.exec.shuffle.enabled" -> "true")

  val CometScan: Engine = withComet(Spark).also(
    "Comet, scan",
    ("shuffle" +: CometOperators.map("exec." + _) :+ "exec.shuffle")
      .map(name => s"spark.comet.$name.enabled" -> "false"): _*)
  val CometRowFilter: Engine =
    CometScan.also("Comet, row filter", "spark.comet.parquet.rowFilterPushdown.enabled" -> "true")
}
