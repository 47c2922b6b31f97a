package io.sluice.spark.storage

import java.util.concurrent.TimeUnit.MILLISECONDS

import org.apache.hadoop.fs.FileSystem

/** S3A's settings. Its file system has already copied its own bucket's over the general ones. */
private[storage] abstract class S3aSettings(fileSystem: FileSystem)
    extends HadoopConnector(fileSystem) {
  protected def setting(name: String): Option[String] = value(s"fs.s3a.$name")

  protected def region: Either[String, String]

  protected def followsBuckets: Boolean

  protected def endpoint: Either[String, S3Endpoint] = region.flatMap { region =>
    val target = S3Target(
      bucket,
      region,
      setting("endpoint"),
      isPathStyle = conf.getBoolean("fs.s3a.path.style.access", false),
      usesTls = conf.getBoolean("fs.s3a.connection.ssl.enabled", true),
      isSdkV1 = HadoopConnector.isBefore34)
    S3Endpoint.of(
      if (target.isSdkV1) target
      else target.copy(endpoint = target.endpoint.filterNot(S3Endpoint.isCentral)))
  }

  override def store: Either[String, StoreConfig] = endpoint.map { endpoint =>
    val store = endpoint.store(retries, followsBuckets)
    val pays = conf.getBoolean("fs.s3a.requester.pays.enabled", false)
    store.copy(options = store.options + ("request_payer" -> pays.toString))
  }

  /** The native client has one policy for throttling and for other faults, so it takes the more patient. */
  private def retries = {
    val kinds = Seq("fs.s3a.retry", "fs.s3a.retry.throttle")
    val sdkAttempts = conf.getLong("fs.s3a.attempts.maximum", 0)
    val limit = sdkAttempts + kinds.map(kind => conf.getLong(s"$kind.limit", 0)).max
    val pause = kinds.map(kind => conf.getTimeDuration(s"$kind.interval", 0, MILLISECONDS)).max
    RetryPolicy(limit.max(0), pause.max(0), pause.max(0))
  }
}

/** S3A, with whatever providers of credentials it has. */
private[storage] final class S3a(fileSystem: FileSystem) extends S3aSettings(fileSystem) {
  private val s3a = new Reflected(fileSystem)

  private lazy val sdk =
    if (HadoopConnector.isBefore34) new AwsSdk.V1(s3a.call("getAmazonS3Client"))
    else new AwsSdk.V2(s3a.call("getS3AInternals").call("getAmazonS3Client", "Sluice"))

  override protected def region: Either[String, String] =
    Right(setting("endpoint.region").filter(_ => HadoopConnector.isBefore34).getOrElse(sdk.region))

  override protected def followsBuckets: Boolean = sdk match {
    case _: AwsSdk.V1 => setting("endpoint").forall(S3Endpoint.isCentral)
    case v2: AwsSdk.V2 => v2.followsBuckets
  }

  override def difference: Option[String] = {
    val encryption = s3a.call("getS3EncryptionAlgorithm").call("name").as[String]
    unknownSetting("fs.s3a.")(name =>
      name == "endpoint" || (S3a.Followed ++ S3a.Harmless).exists(name.startsWith))
      .orElse(if (S3a.DecryptedByS3(encryption)) None else Some(s"the encryption is $encryption"))
      .orElse(endpoint.toOption.flatMap(_.ambiguity))
  }

  override def proxy(address: String): Either[String, Option[HttpProxy]] = sdk match {
    case v1: AwsSdk.V1 => v1.proxy(address)
    case _: AwsSdk.V2 =>
      val settings = s3a.sibling("org.apache.hadoop.fs.s3a.impl.AWSClientConfig")
      AwsSdk.proxy(address, Reflected.static(settings, "createProxyConfiguration", conf, bucket))
  }

  override def credentials(): Map[String, String] = {
    val providers = s3a.call("shareCredentials", "Sluice")
    try sdk.credentials(providers)
    finally providers.as[AutoCloseable].close()
  }
}

private[storage] object S3a {
  val Class: String = "org.apache.hadoop.fs.s3a.S3AFileSystem"

  /** A reader needs no key for these. */
  private val DecryptedByS3 = Set("NONE", "SSE_S3", "SSE_KMS", "DSSE_KMS")

  /** Beginnings of the names that the native client follows, or that bear only on the credentials. */
  private val Followed = Seq(
    "access.key",
    "secret.key",
    "session.token",
    "aws.credentials.provider",
    "assumed.role.",
    "auth.profile.",
    "security.credential.provider.path",
    "endpoint.region",
    "cross.region.access.enabled",
    "path.style.access",
    "connection.ssl.enabled",
    "requester.pays.enabled",
    "proxy.",
    "encryption.algorithm",
    "encryption.key",
    "encryption.context",
    "server-side-encryption")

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
}
