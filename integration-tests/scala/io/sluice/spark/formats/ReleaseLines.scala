package io.sluice.spark.formats

/** In Sluice's package, because no vendor's build can be had to ask it through a query. */
object ReleaseLines {
  def ofDelta(version: String): String = Releases.Delta.lineOf(version)
  def ofIceberg(version: String): String = Releases.Iceberg.lineOf(version)
}
