package io.sluice.spark.storage

import java.net.URI

import scala.util.Try

import org.apache.hadoop.conf.Configuration

/** S3A. Its file system has already copied its own bucket's settings over the general ones. */
private[storage] object S3Settings extends ServiceSettings {
  override val schemes: Set[String] = Set("s3a", "s3")
  override val fileSystems: Set[String] = Set("org.apache.hadoop.fs.s3a.S3AFileSystem")

  private val Followed = Set(
    "access.key",
    "secret.key",
    "session.token",
    "aws.credentials.provider",
    "endpoint",
    "endpoint.region",
    "path.style.access",
    "connection.ssl.enabled",
    "requester.pays.enabled")

  /** Beginnings of the names that only bear on other buckets, writing, listing or S3A's own pace. */
  private val Harmless = Seq(
    "bucket.",
    "impl",
    "committer.",
    "multipart.",
    "fast.upload",
    "buffer.dir",
    "acl.default",
    "create.",
    "downgrade.",
    "directory.",
    "multiobjectdelete.",
    "list.version",
    "paging.",
    "block.size",
    "threads.",
    "max.total.tasks",
    "executor.",
    "connection.maximum",
    "connection.timeout",
    "connection.establish.timeout",
    "connection.request.timeout",
    "connection.acquisition.timeout",
    "connection.ttl",
    "attempts.",
    "retry.",
    "socket.",
    "readahead.",
    "vectored.",
    "experimental.input.fadvise",
    "input.",
    "prefetch.",
    "user.agent.prefix")

  private val RegionalHost =
    """s3[.-](?:dualstack\.)?([a-z]{2}-[a-z-]+-\d)\.amazonaws\.com(?:\.cn)?""".r

  override def doubt(bucket: URI, conf: Configuration): Option[String] =
    unknownSetting(conf, "fs.s3a.")(name => Followed(name) || Harmless.exists(name.startsWith))

  override def store(bucket: URI, conf: Configuration): Either[String, StoreConfig] = {
    def setting(name: String) = value(conf, s"fs.s3a.$name")
    val protocol = if (conf.getBoolean("fs.s3a.connection.ssl.enabled", true)) "https" else "http"
    val address = setting("endpoint")
      .filter(_ != "s3.amazonaws.com")
      .map(text => if (text.contains("://")) text else s"$protocol://$text")
    val named = address.flatMap(text => Try(new URI(text)).toOption).filter(_.getHost != null)
    for {
      _ <- Either.cond(address.size == named.size, (), "fs.s3a.endpoint is not an address")
      region <- setting("endpoint.region")
        .orElse(named.map(_.getHost).collect { case RegionalHost(region) => region })
        .toRight("fs.s3a.endpoint.region is not set")
      secrets <- credentials(setting)
    } yield {
      val endpoint = named.getOrElse(new URI(s"$protocol://s3.$region.amazonaws.com"))
      // A name with dots would not match the server's certificate, and an IP address has no subdomains.
      val isInHost =
        !conf.getBoolean("fs.s3a.path.style.access", false) && !bucket.getAuthority.contains('.') &&
          !endpoint.getHost.matches("""[\d.]+|\[.*""")
      val options = Map(
        "bucket" -> bucket.getAuthority,
        "region" -> region,
        "endpoint" -> (if (isInHost) endpoint.toString.replace("://", s"://${bucket.getAuthority}.")
                       else endpoint.toString),
        "virtual_hosted_style_request" -> isInHost.toString,
        "allow_http" -> (endpoint.getScheme == "http").toString,
        "request_payer" -> conf.getBoolean("fs.s3a.requester.pays.enabled", false).toString,
        "skip_signature" -> secrets.isEmpty.toString)
      new StoreConfig("s3", options, secrets)
    }
  }

  /** What the first provider that has any credentials would give. None at all means anonymous. */
  private def credentials(
      setting: String => Option[String]): Either[String, Map[String, String]] = {
    val keys =
      for (id <- setting("access.key"); secret <- setting("secret.key"))
        yield Map("access_key_id" -> id, "secret_access_key" -> secret)
    val temporary =
      for (keys <- keys; token <- setting("session.token")) yield keys + ("token" -> token)
    val providers = setting("aws.credentials.provider").toSeq.flatMap(_.split(',')).map(_.trim)
    val found = providers.flatMap {
      case "org.apache.hadoop.fs.s3a.TemporaryAWSCredentialsProvider" => temporary.map(Right(_))
      case "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider" => keys.map(Right(_))
      case "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider" =>
        Some(Right(Map.empty[String, String]))
      case other => Some(Left(s"the credentials come from $other"))
    }
    found.headOption.getOrElse(Left("fs.s3a.access.key and its secret are not set"))
  }
}
