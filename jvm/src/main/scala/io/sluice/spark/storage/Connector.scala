package io.sluice.spark.storage

import scala.collection.JavaConverters._

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.FileSystem
import org.apache.hadoop.util.VersionInfo

import io.sluice.spark.jni.Json

/** What a connector's settings say. It is the native library's `RetryPolicy`. */
private[spark] final case class RetryPolicy(
    retries: Long,
    firstPauseMillis: Long,
    longestPauseMillis: Long)

/**
 * The native library's `StoreConfig`.
 *
 * @param regionalEndpoint for a bucket that turns out to be in another `{region}`
 */
private[spark] final case class StoreConfig(
    service: String,
    address: String,
    options: Map[String, String],
    retries: RetryPolicy,
    proxy: Option[HttpProxy] = None,
    regionalEndpoint: Option[String] = None) {
  def usesTls: Boolean = (address +: proxy.map(_.url).toSeq).exists(_.startsWith("https:"))

  def encoded: Any = Json.obj(
    "service" -> service,
    "options" -> options,
    "allowsHttp" -> address.startsWith("http:"),
    "proxy" -> proxy.map(_.url),
    "regionalEndpoint" -> regionalEndpoint)
}

/** What Hadoop or Iceberg reads one bucket with, as the native client sees it. No reason quotes a value. */
private[spark] trait Connector {

  /** The settings are fixed for as long as this lives. */
  def owner: AnyRef

  def bucket: String

  /** Why the native client might read otherwise than the connector, though it could be forced to. */
  def difference: Option[String]

  /** Without its proxy. Or else why there is none. */
  def store: Either[String, StoreConfig]

  /** The one that the connector uses for an address, or else why it cannot be followed. */
  def proxy(address: String): Either[String, Option[HttpProxy]]

  /** Those for the next request, in the keys of `object_store`. Empty means anonymous. */
  def credentials(): Map[String, String]
}

private[storage] abstract class HadoopConnector(fileSystem: FileSystem) extends Connector {
  protected val conf: Configuration = fileSystem.getConf

  override def owner: AnyRef = fileSystem

  override def bucket: String = fileSystem.getUri.getAuthority

  protected def value(key: String): Option[String] =
    Option(conf.getTrimmed(key)).filter(_.nonEmpty)

  /** The reason for a setting under `prefix` that has been changed and is not known. */
  protected def unknownSetting(prefix: String)(isKnown: String => Boolean): Option[String] =
    conf
      .getPropsWithPrefix(prefix)
      .keySet
      .asScala
      .toSeq
      .sorted
      .filter(name => conf.getRaw(prefix + name) != HadoopConnector.defaults.getRaw(prefix + name))
      .find(!isKnown(_))
      .map(name => s"$prefix$name is set")
}

private[storage] object HadoopConnector {

  /** Hadoop 3.4 changed to version 2 of AWS's SDK, and its ABFS opens a file by a given status. */
  val isBefore34: Boolean = VersionInfo.getVersion.matches("""3\.[0-3]\..*""")

  /** A subclass could do anything to a path or its bytes, so only these are bypassed unasked. */
  val Stock: Set[String] = Set(S3a.Class, Abfs.Class, Abfs.SecureClass, Gcs.Googles, Gcs.Hadoops)

  def of(fileSystem: FileSystem): Option[Connector] = {
    val reflected = new Reflected(fileSystem)
    val scheme = fileSystem.getUri.getScheme
    if (reflected.isA(S3a.Class)) Some(new S3a(fileSystem))
    else if (scheme == "s3a" || scheme == "s3") Some(new S3WithKeys(fileSystem))
    else if (reflected.isA(Abfs.Class) || scheme == "abfs" || scheme == "abfss")
      Some(new Abfs(fileSystem))
    else if (scheme == "gs") Some(new Gcs(fileSystem))
    else None
  }

  private lazy val defaults = {
    val conf = new Configuration(false)
    conf.addResource("core-default.xml")
    conf
  }
}
