package io.sluice.spark.orc

import org.apache.hadoop.conf.Configuration
import org.apache.orc.OrcConf

import io.sluice.spark.SluiceUnsupportedException

/** The settings that change what ORC's library returns. A scan is native only with their defaults. */
private[spark] object OrcSettings {
  private val Foreign = Seq(
    OrcConf.ALLOW_PLUGIN_FILTER,
    OrcConf.FORCE_POSITIONAL_EVOLUTION_LEVEL,
    OrcConf.MAX_FILE_LENGTH,
    OrcConf.PROLEPTIC_GREGORIAN,
    OrcConf.SKIP_CORRUPT_DATA,
    OrcConf.TOLERATE_MISSING_SCHEMA)

  def checkForSpark(hadoopConf: Configuration): Unit = check(Foreign, hadoopConf)

  /** Its request carries none of ORC's settings. */
  def checkForIceberg(hadoopConf: Configuration): Unit =
    check(Foreign :+ OrcConf.PROLEPTIC_GREGORIAN_DEFAULT, hadoopConf)

  private def check(settings: Seq[OrcConf], hadoopConf: Configuration): Unit = for {
    setting <- settings
    key <- setting.getAttribute +: Option(setting.getHiveConfName).toSeq
    value <- Option(hadoopConf.getTrimmed(key))
    if !value.equalsIgnoreCase(setting.getDefaultValue.toString)
  } throw new SluiceUnsupportedException(s"${setting.getAttribute} is set")
}
