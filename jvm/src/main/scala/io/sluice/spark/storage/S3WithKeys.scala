package io.sluice.spark.storage

import org.apache.hadoop.fs.FileSystem

/** Another file system for S3, on which the native client is forced. Only S3A's settings can be read. */
private[storage] final class S3WithKeys(fileSystem: FileSystem) extends S3aSettings(fileSystem) {
  override protected def region: Either[String, String] = setting("endpoint.region")
    .orElse(setting("endpoint").flatMap(S3Endpoint.regionIn))
    .toRight("fs.s3a.endpoint.region is not set")

  override protected def followsBuckets: Boolean = false

  override def difference: Option[String] = Some("the file system is not S3A")

  override def store: Either[String, StoreConfig] = keys.flatMap(_ => super.store)

  override def proxy(address: String): Either[String, Option[HttpProxy]] = HttpProxy.ofJdk(address)

  override def credentials(): Map[String, String] = keys.getOrElse(Map.empty)

  /** What the first provider that has any credentials would give. None at all means anonymous. */
  private def keys: Either[String, Map[String, String]] = {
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
