package io.sluice.harness

import java.io.File
import java.net.{HttpURLConnection, Socket, URI}

import scala.sys.process.{Process, ProcessLogger}

import org.apache.commons.io.FileUtils
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileSystem, Path}

/** SeaweedFS on loopback, with one bucket. It checks each request's signature. */
final class S3Server {
  import S3Server._

  private val weed = Program.installed("seaweedfs", "bin/weed") { home =>
    Seq(
      "micromamba",
      "create",
      "--yes",
      "--quiet",
      "--prefix",
      home.getPath,
      "--channel",
      "conda-forge",
      "seaweedfs=4.18")
  }
  private val services =
    Seq("master", "volume", "filer", "s3").flatMap(name => Seq(s"$name.port", s"$name.port.grpc"))
  private val ports = services.zip(Program.freePorts(services.size)).toMap

  val port: Int = ports("s3.port")

  private val program = new Program({ directory =>
    val identities = new File(directory, "identities.json")
    val user =
      s"""{"name": "tests", "credentials": [{"accessKey": "$AccessKey", "secretKey": "$SecretKey"}, {"accessKey": "$LaterAccessKey", "secretKey": "$LaterSecretKey"}], "actions": ["Admin", "Read", "Write", "List"]}"""
    FileUtils.write(identities, s"""{"identities": [$user]}""", "UTF-8")
    Seq(
      weed,
      "server",
      s"-dir=$directory",
      "-ip=127.0.0.1",
      "-ip.bind=127.0.0.1",
      "-master.telemetry=false",
      "-master.volumeSizeLimitMB=1024",
      "-volume.max=16",
      "-s3",
      s"-s3.config=$identities",
      "-s3.port.iceberg=0") ++
      ports.map { case (service, port) => s"-$service=$port" }
  })

  program.await {
    new Socket("127.0.0.1", port).close()
    val shell = Process(
      Seq(weed, "shell", s"-master=127.0.0.1:${ports("master.port")}.${ports("master.port.grpc")}"))
    (shell #< new java.io.ByteArrayInputStream(
      s"s3.bucket.create -name $Bucket\n".getBytes("UTF-8"))).!!(ProcessLogger(_ => ()))
    // The server takes files only once it has found its volumes.
    val ready = new URI(s"http://127.0.0.1:${ports("filer.port")}/buckets/$Bucket/ready").toURL
      .openConnection()
      .asInstanceOf[HttpURLConnection]
    ready.setRequestMethod("PUT")
    ready.setDoOutput(true)
    ready.getOutputStream.write(new Array[Byte](1 << 16))
    ready.getInputStream.close()
  }

  /** Straight to the server, and not the instance that Spark shares. */
  lazy val fileSystem: FileSystem = {
    val conf = new Configuration()
    settings(port).foreach { case (key, value) => conf.set(key, value) }
    FileSystem.newInstance(URI.create(Root), conf)
  }

  /** Copies a local file, or the data files under a directory, and returns the new path. */
  def upload(local: File, name: String): String = {
    if (local.isDirectory) {
      local
        .listFiles()
        .filterNot(_.getName.matches("[._].*"))
        .foreach(file => upload(file, s"$name/${file.getName}"))
    } else {
      val out = fileSystem.create(new Path(s"$Root/$name"))
      try FileUtils.copyFile(local, out)
      finally out.close()
    }
    s"$Root/$name"
  }
}

object S3Server {
  val AccessKey: String = "access-key-of-the-tests"
  val SecretKey: String = "secret-key-of-the-tests"
  val LaterAccessKey: String = "later-access-key"
  val LaterSecretKey: String = "later-secret-key"
  val Bucket: String = "tables"
  val Root: String = s"s3a://$Bucket"

  /** With the keys, the endpoint and the region all given, no client asks a metadata service. */
  def settings(port: Int): Map[String, String] = Map(
    "fs.s3a.aws.credentials.provider" -> "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    "fs.s3a.access.key" -> AccessKey,
    "fs.s3a.secret.key" -> SecretKey,
    "fs.s3a.endpoint" -> s"http://127.0.0.1:$port",
    "fs.s3a.endpoint.region" -> "us-east-1",
    "fs.s3a.path.style.access" -> "true")

  /** The same for an Iceberg catalog, which then has `S3FileIO` for the paths that begin `s3:`. */
  def fileIoSettings(port: Int): Map[String, String] = Map(
    "io-impl" -> "org.apache.iceberg.io.ResolvingFileIO",
    "s3.access-key-id" -> AccessKey,
    "s3.secret-access-key" -> SecretKey,
    "s3.endpoint" -> s"http://127.0.0.1:$port",
    "s3.path-style-access" -> "true",
    "client.region" -> "us-east-1")
}
