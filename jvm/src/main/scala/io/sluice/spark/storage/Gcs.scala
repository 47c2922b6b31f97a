package io.sluice.spark.storage

import java.net.URI

import scala.collection.JavaConverters._
import scala.util.Try

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.FileSystem

/** Google Cloud Storage, by Google's connector from release 3 on, or by Hadoop's own. */
private[storage] final class Gcs(fileSystem: FileSystem) extends HadoopConnector(fileSystem) {
  private val gcs = new Reflected(fileSystem)
  private val isHadoops = gcs.isA(Gcs.Hadoops)

  /** The layer under the file system, which names objects by URI. */
  def objects: Reflected = gcs.call("getGcsFs")

  /** False for Google's release 2, and for another file system on which the native client is forced. */
  lazy val isUnderstood: Boolean =
    isHadoops || gcs.isA(Gcs.Googles) && objects.has("getFileInfoObject")

  private def client = objects.field("gcs")

  /** What `objects` takes to open a channel that fetches just what each read asks for. */
  lazy val exactReads: AnyRef =
    Gcs.exactReads.get(gcs.sibling(s"${if (isHadoops) Gcs.Hadoops else Gcs.Googles}Configuration"))

  override def difference: Option[String] =
    unknownSetting("fs.gs.")(name => Gcs.Known.exists(name.startsWith)).orElse {
      if (!isUnderstood) Some("Google's connector is older than release 3")
      else if (isHadoops || client.field("downscopedAccessTokenFn").isNull) None
      else Some("the access tokens are downscoped")
    }

  /** None unless the connector has a client that speaks HTTP. */
  private lazy val api = Try {
    if (isHadoops) {
      val options = client.field("storage").call("getOptions")
      Gcs.Api(options.call("getHost").as[String], options.call("getScopedCredentials"))
    } else
      Gcs.Api(client.field("storage").call("getRootUrl").as[String], client.field("credential"))
  }.toOption.filter(_ => isUnderstood)

  private def keyFile = Seq("fs.gs", "google.cloud")
    .flatMap(prefix => value(s"$prefix.auth.service.account.json.keyfile"))
    .headOption

  override def store: Either[String, StoreConfig] = {
    val root = api.map(_.root).orElse(value("fs.gs.storage.root.url"))
    val address = root.getOrElse("https://storage.googleapis.com").stripSuffix("/")
    val retries = RetryPolicy(conf.getLong("fs.gs.http.max.retry", 10).max(0), 0, 0)
    Either.cond(
      api.nonEmpty || keyFile.nonEmpty,
      StoreConfig("gcs", address, Map("bucket" -> bucket, "base_url" -> address), retries),
      "fs.gs.auth.service.account.json.keyfile is not set")
  }

  override def proxy(address: String): Either[String, Option[HttpProxy]] =
    value("fs.gs.proxy.address") match {
      case Some(text) if !isHadoops =>
        val proxy = new URI(if (text.contains("//")) text else s"//$text")
        def secret(name: String) = Option(conf.getPassword(s"fs.gs.proxy.$name")).map(_.mkString)
        val user = for (name <- secret("username"); word <- secret("password")) yield name -> word
        Right(Some(new HttpProxy("http", proxy.getHost, proxy.getPort, user)))
      case _ => HttpProxy.ofJdk(address)
    }

  override def credentials(): Map[String, String] = api match {
    case None => keyFile.map("service_account_path" -> _).toMap
    case Some(Gcs.Api(_, credentials)) if credentials.isNull => Map.empty
    case Some(Gcs.Api(root, credentials)) =>
      val headers = credentials
        .call("getRequestMetadata", new URI(root))
        .as[java.util.Map[String, java.util.List[String]]]
      val authorization = Option(headers.get("Authorization")).flatMap(_.asScala.headOption)
      authorization.map("bearer_token" -> _.stripPrefix("Bearer ")).toMap
  }
}

private[storage] object Gcs {
  val Googles: String = "com.google.cloud.hadoop.fs.gcs.GoogleHadoopFileSystem"
  val Hadoops: String = "org.apache.hadoop.fs.gs.GoogleHadoopFileSystem"

  private final case class Api(root: String, credentials: Reflected)

  /** By the connector's class of settings. */
  private val exactReads = new ClassValue[AnyRef] {
    override def computeValue(settings: Class[_]): AnyRef = {
      val exact = new Configuration(false)
      exact.set("fs.gs.inputstream.fadvise", "RANDOM")
      exact.set("fs.gs.inputstream.min.range.request.size", "1")
      if (settings.getName.startsWith(Hadoops)) {
        val constructor = settings.getDeclaredConstructor(classOf[Configuration])
        constructor.setAccessible(true)
        constructor.newInstance(exact).asInstanceOf[AnyRef]
      } else Reflected.static(settings, "getReadChannelOptions", exact).as[AnyRef]
    }
  }

  /** Beginnings of the names that are followed, or bear only on credentials, writing, listing or pace. */
  private val Known = Seq(
    "impl",
    "auth.",
    "token.server.url",
    "delegation.token.binding",
    "storage.root.url",
    "proxy.",
    "project.id",
    "application.name.suffix",
    "lazy.init.",
    "working.dir",
    "reported.permissions",
    "block.size",
    "checksum.type",
    "http.",
    "inputstream.",
    "vectored.",
    "outputstream.",
    "write.",
    "create.",
    "copy.",
    "rewrite.",
    "batch.",
    "max.",
    "marker.",
    "bucket.delete.",
    "implicit.dir.",
    "glob.",
    "list.",
    "status.")
}
