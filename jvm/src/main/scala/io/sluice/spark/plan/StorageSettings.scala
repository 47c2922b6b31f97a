package io.sluice.spark.plan

import org.apache.spark.{SparkConf, SparkEnv}
import org.apache.spark.sql.internal.SQLConf

import io.sluice.spark.jni.Json

/** The native library's `StorageSettings`. */
private[spark] object StorageSettings {
  private val MiB = 1L << 20

  def encoded(conf: SQLConf): Any = Json.obj(
    "memoryBytes" -> SluiceConf.Memory.in(conf).getOrElse(overheadBytes(SparkEnv.get.conf) / 2),
    "cachesFooters" -> new Optimizations(conf).footerCache) ++
    SluiceConf.TimeoutMillis.in(conf).map("timeoutMillis" -> _) ++
    SluiceConf.Retries.in(conf).map("retries" -> _)

  /** What Spark adds to an executor's heap when it asks for a container. */
  private def overheadBytes(conf: SparkConf): Long = {
    val factor = conf.getDouble("spark.executor.memoryOverheadFactor", 0.1)
    val share = (conf.getSizeAsMb("spark.executor.memory", "1g") * factor).toLong
    val default = share.max(conf.getSizeAsMb("spark.executor.minMemoryOverhead", "384m"))
    conf.getSizeAsMb("spark.executor.memoryOverhead", s"${default}m") * MiB
  }
}
