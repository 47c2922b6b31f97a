package io.sluice.spark.plan

import org.apache.spark.sql.SparkSession

/** What the native library would be told. It is in this package to ask. */
object NativeSettings {
  def storage(spark: SparkSession): Map[String, Any] =
    StorageSettings.encoded(spark.sessionState.conf).asInstanceOf[Map[String, Any]]

  def skipping(spark: SparkSession): Seq[String] = new Optimizations(
    spark.sessionState.conf).skipping
}
