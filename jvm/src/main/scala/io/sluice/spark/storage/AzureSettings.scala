package io.sluice.spark.storage

import java.net.URI

import org.apache.hadoop.conf.Configuration

/** ABFS with an account key. Its paths begin `abfss://container@account.dfs.core.windows.net`. */
private[storage] object AzureSettings extends ServiceSettings {
  override val schemes: Set[String] = Set("abfs", "abfss")
  override val fileSystems: Set[String] =
    Set("AzureBlobFileSystem", "SecureAzureBlobFileSystem").map(
      "org.apache.hadoop.fs.azurebfs." + _)

  private val Followed = Set("account.key", "abfs.endpoint", "always.use.https")

  /** Beginnings of the names that only bear on writing, listing or the connector's own pace. */
  private val Harmless = Seq(
    "account.hns.enabled",
    "fns.account.service.type",
    "createRemoteFileSystemDuringInitialization",
    "skipUserGroupMetadataDuringInitialization",
    "write.",
    "read.",
    "readaheadqueue.",
    "enable.readahead",
    "io.retry.",
    "networking.library",
    "block.size",
    "user.agent.prefix")

  override def doubt(container: URI, conf: Configuration): Option[String] =
    unknownSetting(conf, "fs.azure.") { name =>
      val isForOtherAccount =
        name.endsWith(".core.windows.net") && !name.endsWith(s".${container.getHost}")
      val general = name.stripSuffix(s".${container.getHost}")
      val isSharedKey =
        general == "account.auth.type" && value(conf, s"fs.azure.$name").contains("SharedKey")
      isForOtherAccount || isSharedKey || Followed(general) || Harmless.exists(general.startsWith)
    }

  override def store(container: URI, conf: Configuration): Either[String, StoreConfig] = {
    val (host, account) = (container.getHost, container.getHost.takeWhile(_ != '.'))
    val isSecure =
      container.getScheme == "abfss" || conf.getBoolean("fs.azure.always.use.https", true)
    val address =
      value(conf, "fs.azure.abfs.endpoint").fold(host.replace(".dfs.", ".blob."))(emulator =>
        s"$emulator/$account")
    val options = Map(
      "account_name" -> account,
      "container_name" -> container.getUserInfo,
      "endpoint" -> s"${if (isSecure) "https" else "http"}://$address",
      "allow_http" -> (!isSecure).toString)
    value(conf, s"fs.azure.account.key.$host")
      .orElse(value(conf, "fs.azure.account.key"))
      .map(key => new StoreConfig("azure", options, Map("access_key" -> key)))
      .toRight(s"fs.azure.account.key.$host is not set")
  }
}
