package io.sluice.harness

import scala.util.Try

/** Delta and Iceberg, where the build has put them on the class path. */
object TableFormats {
  private val Ours = "io.sluice.spark.SluiceExtensions"
  private val Extensions = Seq(
    "io.delta.sql.DeltaSparkSessionExtension",
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions")

  val arePresent: Boolean = Extensions.forall(name => Try(Class.forName(name)).isSuccess)

  /** Sluice's extension, and theirs with an Iceberg catalog `ice` if they are present. */
  def settings(warehouse: String): Map[String, String] =
    if (arePresent) withBoth(warehouse) else Map("spark.sql.extensions" -> Ours)

  def withBoth(warehouse: String): Map[String, String] = icebergCatalog("ice", warehouse) ++ Map(
    "spark.sql.extensions" -> (Extensions :+ Ours).mkString(","),
    "spark.sql.catalog.spark_catalog" -> "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.databricks.delta.snapshotPartitions" -> "1")

  def icebergCatalog(
      name: String,
      warehouse: String,
      more: Map[String, String] = Map.empty): Map[String, String] = {
    val properties = Map("type" -> "hadoop", "cache-enabled" -> "false", "warehouse" -> warehouse)
    (properties ++ more).map { case (key, value) =>
      s"spark.sql.catalog.$name.$key" -> value
    } +
      (s"spark.sql.catalog.$name" -> "org.apache.iceberg.spark.SparkCatalog")
  }
}
