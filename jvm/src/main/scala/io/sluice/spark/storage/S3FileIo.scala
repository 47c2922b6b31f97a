package io.sluice.spark.storage

import java.io.InputStream
import java.net.URI

import scala.collection.JavaConverters._

/** Iceberg's `S3FileIO`, as one of its input files shows it. That has the client for its own prefix. */
private[spark] final class S3FileIo(inputFile: AnyRef) extends Connector {
  private val file = new Reflected(inputFile)
  private val client = file.call("client")
  private val sdk = new AwsSdk.V2(client)

  /** With those that came with the catalog's credentials. */
  private lazy val properties = file
    .call("s3FileIOProperties")
    .field("allProperties")
    .as[java.util.Map[String, String]]
    .asScala

  def key: String = file.call("uri").call("key").as[String]

  override def owner: AnyRef = client.as[AnyRef]

  override def bucket: String = file.call("uri").call("bucket").as[String]

  private def endpoint = S3Endpoint.of(
    S3Target(
      bucket,
      sdk.region,
      sdk.endpoint,
      isPathStyle = properties.get("s3.path-style-access").exists(_.equalsIgnoreCase("true"))))

  override def difference: Option[String] = properties.toSeq.sorted.collectFirst {
    case (name, value) if !S3FileIo.isUnderstood(name, value) => s"$name is set"
  }.orElse {
    if (client.className.startsWith("software.amazon.awssdk.")) None
    else Some(s"the S3 client is ${client.className}")
  }.orElse(endpoint.toOption.flatMap(_.ambiguity))

  override def store: Either[String, StoreConfig] = {
    def number(name: String, default: Long) =
      properties.get(s"s3.retry.$name").fold(default)(_.toLong.max(0))
    val retries = RetryPolicy(
      number("num-retries", 5),
      number("min-wait-ms", 2000),
      number("max-wait-ms", 20000))
    endpoint.map(_.store(retries, sdk.followsBuckets))
  }

  /** Which of the JVM's proxies the SDK takes depends on its release and on its HTTP client. */
  override def proxy(address: String): Either[String, Option[HttpProxy]] = {
    val ofJvm = Seq("http.proxyHost", "https.proxyHost").filter(sys.props.contains) ++
      sys.env.keys.filter(_.matches("(?i)https?_proxy"))
    val exclusions = Seq("http.nonProxyHosts").filter(sys.props.contains) ++
      sys.env.keys.filter(_.equalsIgnoreCase("no_proxy"))
    val own = properties.get("http-client.proxy-endpoint").map(new URI(_))
    val proxy = own.map(uri => new HttpProxy(uri.getScheme, uri.getHost, uri.getPort))
    val doubtful = if (own.isEmpty) ofJvm else ofJvm ++ exclusions
    if (own.exists(_.getPort < 0)) Left("http-client.proxy-endpoint has no port")
    else doubtful.headOption.map(name => s"$name is set").toLeft(proxy)
  }

  override def credentials(): Map[String, String] = sdk.credentials(sdk.provider)
}

private[spark] object S3FileIo {

  /** A subclass could do anything to its bytes. */
  def of(inputFile: AnyRef): Option[S3FileIo] =
    if (inputFile.getClass.getName == "org.apache.iceberg.aws.s3.S3InputFile")
      Some(new S3FileIo(inputFile))
    else None

  /** The body of one request, if the stream is S3FileIO's. Its `readFully` leaks that before Iceberg 1.10. */
  def range(stream: AnyRef, position: Long, length: Int): Option[InputStream] =
    if (stream.getClass.getName != "org.apache.iceberg.aws.s3.S3InputStream") None
    else {
      val bytes = s"bytes=$position-${position + length - 1}"
      Some(new Reflected(stream).call("readRange", bytes).as[InputStream])
    }

  private val Prefixes = Seq("s3.", "client.", "http-client.")

  /** Beginnings of the names that are followed, or bear only on credentials, writing or pace. */
  private val Known = Seq(
    "s3.endpoint",
    "s3.path-style-access",
    "s3.cross-region-access-enabled",
    "s3.access-key-id",
    "s3.secret-access-key",
    "s3.session-token",
    "s3.region",
    "s3.retry.",
    "s3.multipart.",
    "s3.staging-dir",
    "s3.acl",
    "s3.checksum-enabled",
    "s3.chunked-encoding-enabled",
    "s3.write.",
    "s3.delete",
    "s3.sse.key",
    "s3.preload-client-enabled",
    "s3.analytics-accelerator.",
    "s3.crt.",
    "client.region",
    "client.credentials-provider",
    "client.refresh-credentials-",
    "client.assume-role.",
    "client.legacy-md5-plugin-enabled",
    "http-client.type",
    "http-client.proxy-",
    "http-client.apache.",
    "http-client.urlconnection.")

  /** These differ only in where they get the credentials and the region. */
  private val Factories = Set(
    "AwsClientFactories$DefaultAwsClientFactory",
    "AssumeRoleAwsClientFactory",
    "lakeformation.LakeFormationAwsClientFactory").map("org.apache.iceberg.aws." + _)

  private def isUnderstood(name: String, value: String) = name match {
    case "s3.sse.type" => !value.equalsIgnoreCase("custom")
    case "client.factory" => Factories(value)
    case _ =>
      val isSwitchedOff = name.endsWith("enabled") && value.equalsIgnoreCase("false")
      !Prefixes.exists(name.startsWith) || Known.exists(name.startsWith) || isSwitchedOff
  }
}
