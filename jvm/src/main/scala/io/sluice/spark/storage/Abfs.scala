package io.sluice.spark.storage

import java.util.Base64

import org.apache.hadoop.fs.FileSystem

/** Its paths begin `abfss://container@account.dfs.core.windows.net`. */
private[storage] final class Abfs(fileSystem: FileSystem) extends HadoopConnector(fileSystem) {
  private val abfs = new Reflected(fileSystem)

  /** None for another file system, on which the native client is forced. */
  private def client = if (abfs.isA(Abfs.Class)) Some(abfs.call("getAbfsClient")) else None

  /** With its port, if it has one, as ABFS names an account. */
  private val host = fileSystem.getUri.getRawAuthority.split('@').last

  /** An account's own value comes first. */
  private def setting(name: String) =
    value(s"fs.azure.$name.$host").orElse(value(s"fs.azure.$name"))

  override def difference: Option[String] = {
    // The connector may then turn to the account's blob host.
    val mayChangeHost = host.contains(".dfs.") &&
      setting("fns.account.service.type").exists(!_.equalsIgnoreCase("dfs"))
    unknownSetting("fs.azure.")(isKnown)
      .orElse(if (mayChangeHost) Some("fs.azure.fns.account.service.type is set") else None)
  }

  private def isKnown(name: String) = {
    val isForOtherAccount = name.endsWith(".core.windows.net") && !name.endsWith(s".$host")
    isForOtherAccount || name == "always.use.https" ||
    (Abfs.Followed ++ Abfs.Harmless).exists(name.startsWith)
  }

  override def store: Either[String, StoreConfig] = {
    val account = host.takeWhile(_ != '.')
    def number(name: String, default: Long) =
      setting(s"io.retry.$name").fold(default)(_.toLong.max(0))
    val isSecure = fileSystem.getUri.getScheme == "abfss" ||
      conf.getBoolean("fs.azure.always.use.https", true)
    // ABFS ignores an endpoint that has no port, and finds the account only in the public cloud's hosts.
    val directory = if (Abfs.PublicHost.findFirstIn(host).nonEmpty) account else "null"
    val server =
      setting("abfs.endpoint").filter(_.contains(':')).fold(host)(other => s"$other/$directory")
    val address = s"${if (isSecure) "https" else "http"}://$server"
    val options = Map(
      "account_name" -> account,
      "container_name" -> fileSystem.getUri.getRawAuthority.takeWhile(_ != '@'),
      "endpoint" -> address)
    val retries = RetryPolicy(
      number("max.retries", 30),
      number("min.backoff.interval", 3000),
      number("max.backoff.interval", 30000))
    val hasCredentials = client.fold(setting("account.key").nonEmpty)(client =>
      Seq("tokenProvider", "sharedKeyCredentials").exists(!client.field(_).isNull))
    Either.cond(
      hasCredentials,
      StoreConfig("azure", address, options, retries),
      "the credentials are neither an account key nor a token")
  }

  override def proxy(address: String): Either[String, Option[HttpProxy]] = {
    val settings = client.map(_.field("abfsConfiguration"))
    val library = settings.filter(_.has("getPreferredHttpOperationType"))
    val isApaches =
      library.flatMap(_.call("getPreferredHttpOperationType").text).contains("APACHE_HTTP_CLIENT")
    HttpProxy
      .ofJdk(address)
      .filterOrElse(
        _.isEmpty || !isApaches,
        "ABFS uses the JVM's proxy only once Apache's client has failed")
  }

  override def credentials(): Map[String, String] = client match {
    case None => setting("account.key").map("access_key" -> _).toMap
    case Some(client) =>
      client.call("getAccessToken").text match {
        case Some(header) => Map("bearer_token" -> header.stripPrefix("Bearer "))
        case None =>
          val key = client.field("sharedKeyCredentials").field("accountKey").as[Array[Byte]]
          Map("access_key" -> Base64.getEncoder.encodeToString(key))
      }
  }
}

private[storage] object Abfs {
  val Class: String = "org.apache.hadoop.fs.azurebfs.AzureBlobFileSystem"
  val SecureClass: String = "org.apache.hadoop.fs.azurebfs.SecureAzureBlobFileSystem"

  private val PublicHost = """\.dfs\.(preprod\.)?core\.windows\.net""".r

  /** Beginnings of the names that the native client follows, or that bear only on the credentials. */
  private val Followed = Seq(
    "abfs.endpoint",
    "account.key",
    "account.auth.type",
    "account.oauth",
    "oauth.token.fetch.retry.",
    "custom.token.fetch.retry.",
    "shellkeyprovider.")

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
}
