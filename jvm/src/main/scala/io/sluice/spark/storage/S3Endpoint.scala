package io.sluice.spark.storage

import java.io.File
import java.net.URI
import java.nio.charset.StandardCharsets.ISO_8859_1
import java.nio.file.Files
import java.util.regex.Matcher

import scala.util.Try

/** What an S3 client has been told. `usesTls` completes an `endpoint` that has no scheme. */
private[storage] final case class S3Target(
    bucket: String,
    region: String,
    endpoint: Option[String],
    isPathStyle: Boolean,
    usesTls: Boolean = true,
    isSdkV1: Boolean = false)

/**
 * Where AWS's SDK sends a bucket's requests.
 *
 * @param regional the address if the bucket is in another `{region}`
 * @param isInHost whether the addresses name the bucket too
 * @param ambiguity why the SDK might use another name for the same server
 */
private[storage] final case class S3Endpoint(
    target: S3Target,
    address: String,
    regional: String,
    isInHost: Boolean,
    ambiguity: Option[String]) {
  def store(retries: RetryPolicy, followsBuckets: Boolean): StoreConfig = {
    val options = Map(
      "bucket" -> target.bucket,
      "region" -> target.region,
      "endpoint" -> address,
      "virtual_hosted_style_request" -> isInHost.toString)
    val elsewhere = if (followsBuckets) Some(regional) else None
    StoreConfig("s3", address, options, retries, regionalEndpoint = elsewhere)
  }
}

private[storage] object S3Endpoint {
  private val CentralHost = "s3.amazonaws.com"
  private val RegionalHost =
    """(?:\w+://)?s3[.-](?:dualstack\.)?([a-z]{2}-[a-z-]+-\d)\.amazonaws\.com(?:\.cn)?/?""".r
  private val PublicRegion = """(?:us|us-gov|af|ap|ca|eu|il|me|mx|sa)-[a-z]+-\d+""".r
  private val ChineseRegion = """cn-[a-z]+-\d+""".r

  /** What makes the AWS SDK choose another host, when it is given no endpoint. */
  private val Properties =
    Seq(
      "aws.defaultsMode",
      "aws.endpointUrl",
      "aws.endpointUrlS3",
      "aws.useFipsEndpoint",
      "aws.useDualstackEndpoint",
      "aws.s3UseUsEast1RegionalEndpoint")
  private val Variables =
    Seq(
      "AWS_DEFAULTS_MODE",
      "AWS_ENDPOINT_URL",
      "AWS_ENDPOINT_URL_S3",
      "AWS_USE_FIPS_ENDPOINT",
      "AWS_USE_DUALSTACK_ENDPOINT",
      "AWS_S3_US_EAST_1_REGIONAL_ENDPOINT")
  private val ProfileKeys = Seq(
    "defaults_mode",
    "endpoint_url",
    "use_fips_endpoint",
    "use_dualstack_endpoint",
    "s3_us_east_1_regional_endpoint")

  def isCentral(endpoint: String): Boolean = endpoint.split("://").last == CentralHost

  def regionIn(endpoint: String): Option[String] =
    Some(endpoint).collect { case RegionalHost(region) => region }

  /** Or else why it is not known. */
  def of(target: S3Target): Either[String, S3Endpoint] = {
    import target.{bucket, isSdkV1}
    val protocol = if (target.usesTls) "https" else "http"
    val explicit =
      target.endpoint.map(text => if (text.contains("://")) text else s"$protocol://$text")
    val named = explicit.flatMap(text => Try(new URI(text)).toOption).filter(_.getHost != null)
    for {
      _ <- Either.cond(explicit.size == named.size, (), "the endpoint is not an address")
      _ <- Either.cond(
        !bucket.matches(".*--[a-z]+-s3|arn:.*"),
        (),
        "the bucket is of a special kind")
      // Version 2 of the SDK uses TLS for its own hosts, whatever it is set to.
      server <- named.fold(ofRegion(target.region, if (isSdkV1) protocol else "https"))(Right(_))
    } yield {
      // An IP address has no subdomains.
      val mayBeInHost = !target.isPathStyle && !server.getHost.matches("""[\d.]+|\[.*""")
      val isInHost = mayBeInHost && bucket.matches("[a-z0-9][a-z0-9-]{1,61}[a-z0-9]")
      def withBucket(server: String) =
        if (isInHost) server.replace("://", s"://$bucket.") else server
      val regional =
        if (target.endpoint.forall(isCentral))
          server.toString.replaceFirst("""s3\.([^.]+\.)?amazonaws""", "s3.{region}.amazonaws")
        else server.toString
      // A name with dots would not match the server's certificate, but the SDKs sometimes use it.
      val isAmbiguous =
        mayBeInHost && bucket.contains('.') && (isSdkV1 || server.getScheme == "http")
      S3Endpoint(
        target,
        withBucket(server.toString),
        withBucket(regional),
        isInHost,
        if (isAmbiguous) Some("the bucket's name has dots") else None)
    }
  }

  private def ofRegion(region: String, protocol: String): Either[String, URI] = {
    val host = region match {
      case "us-east-1" => Right(CentralHost)
      case PublicRegion() => Right(s"s3.$region.amazonaws.com")
      case ChineseRegion() => Right(s"s3.$region.amazonaws.com.cn")
      case _ => Left("the region is not in a known partition")
    }
    sdkOverride.toLeft(()).flatMap(_ => host).map(host => new URI(s"$protocol://$host"))
  }

  private def sdkOverride: Option[String] = {
    def file(property: String, variable: String, name: String) = new File(
      sys.props
        .get(property)
        .orElse(sys.env.get(variable))
        .getOrElse(s"~/.aws/$name")
        .replaceFirst(
          "^~",
          Matcher.quoteReplacement(sys.env.getOrElse("HOME", sys.props("user.home")))))
    val profiles = Seq(
      file("aws.configFile", "AWS_CONFIG_FILE", "config"),
      file("aws.sharedCredentialsFile", "AWS_SHARED_CREDENTIALS_FILE", "credentials"))
      .filter(_.canRead)
      .map(file => new String(Files.readAllBytes(file.toPath), ISO_8859_1))
    val inProfiles = ProfileKeys
      .filter(key => profiles.exists(_.contains(key)))
      .map(key => s"$key of an AWS profile")
    val found = Properties.filter(sys.props.contains) ++ Variables.filter(sys.env.contains)
    (found ++ inProfiles).headOption.map(name => s"$name is set")
  }
}
