package io.sluice.it.storage

import java.net.URI
import java.nio.file.{Files, Paths}

import org.apache.commons.lang3.reflect.{FieldUtils, MethodUtils}
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.FileSystem

import io.sluice.it.SluiceSuite
import io.sluice.spark.storage.NativeAddress

/** Compares the addresses that Sluice and Hadoop's connectors work out. Nothing is sent to any. */
class AddressSuite extends SluiceSuite {
  private def configuration(settings: Seq[(String, Any)]) = {
    val conf = new Configuration()
    settings.foreach { case (key, value) => conf.set(key, value.toString) }
    conf
  }

  /** With keys and no probe of the bucket, S3A starts without a request. */
  private def s3(settings: (String, Any)*) = configuration(
    (Seq(
      "aws.credentials.provider" -> "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
      "bucket.probe" -> 0,
      "access.key" -> "a",
      "secret.key" -> "b",
      "endpoint.region" -> "eu-west-1") ++ settings).toMap.toSeq.filter(_._2 != None).map {
      case (name, value) =>
        s"fs.s3a.$name" -> value
    })

  private def call(target: AnyRef, method: String, arguments: AnyRef*) =
    MethodUtils.invokeMethod(target, true, method, arguments: _*)

  private def s3aAddress(root: URI, conf: Configuration): String = {
    val fileSystem = FileSystem.newInstance(root, conf)
    try
      if (!sparkIsAtLeast("4.0"))
        call(
          FieldUtils.readField(fileSystem, "s3", true),
          "getUrl",
          root.getAuthority,
          "key").toString
      else {
        val client = call(call(fileSystem, "getS3AInternals"), "getAmazonS3Client", "an address")
        val builder = MethodUtils.invokeStaticMethod(
          Class.forName("software.amazon.awssdk.services.s3.model.GetUrlRequest"),
          "builder")
        call(
          call(client, "utilities"),
          "getUrl",
          call(call(call(builder, "bucket", root.getAuthority), "key", "key"), "build")).toString
      }
    finally fileSystem.close()
  }

  private val bucket = URI.create("s3a://bucket")

  for (settings <- Seq[Seq[(String, Any)]](
      Nil,
      Seq("connection.ssl.enabled" -> false),
      Seq("path.style.access" -> true),
      Seq("endpoint.region" -> "us-east-1"),
      Seq("endpoint.region" -> "cn-north-1"),
      Seq("endpoint.region" -> "us-gov-west-1"),
      Seq("endpoint" -> "s3.amazonaws.com"),
      Seq("endpoint" -> "s3.eu-west-1.amazonaws.com"),
      Seq("endpoint" -> "storage.invalid:9000", "connection.ssl.enabled" -> false),
      Seq("endpoint" -> "https://storage.invalid", "connection.ssl.enabled" -> false),
      Seq("endpoint" -> "http://127.0.0.1:9000")))
    test(s"S3 with ${settings.mkString(", ")}") {
      assert(
        NativeAddress.of(bucket, s3(settings: _*)) == Right(s3aAddress(bucket, s3(settings: _*))))
    }

  test("with no region, the first try and a bucket that is found in another") {
    for (more <- Seq[Seq[(String, Any)]](Nil, Seq("path.style.access" -> true))) {
      val conf = s3(more :+ ("endpoint.region" -> None): _*)
      assert(NativeAddress.of(bucket, conf) == Right(s3aAddress(bucket, conf)))
      assert(
        NativeAddress.of(bucket, conf, Some("eu-west-1")) == Right(
          s3aAddress(bucket, s3(more: _*))))
    }
  }

  test("a bucket whose name is no host's") {
    for (root <- Seq("s3a://with.dots", "s3a://Upper-Case").map(URI.create))
      NativeAddress
        .of(root, s3())
        .fold(assertMentions(_, "dots"), ours => assert(ours == s3aAddress(root, s3())): Unit)
  }

  test("a region that only the SDK can place is left to Hadoop") {
    for (region <- Seq("us-iso-east-1", "eusc-de-east-1"))
      assert(NativeAddress.of(bucket, s3("endpoint.region" -> region)).isLeft, region)
  }

  test("so is a bucket whose endpoint the SDK is told to change, unless S3A names one") {
    val profile = Files.write(
      Paths.get(newPath()),
      "[default]\nendpoint_url = http://127.0.0.1:1\n".getBytes("UTF-8"))
    for ((property, value) <- Seq(
        "aws.endpointUrlS3" -> "http://127.0.0.1:1",
        "aws.endpointUrl" -> "http://127.0.0.1:1",
        "aws.useFipsEndpoint" -> "true",
        "aws.useDualstackEndpoint" -> "true",
        "aws.configFile" -> profile.toString)) {
      sys.props(property) = value
      try {
        assert(NativeAddress.of(bucket, s3()).isLeft, property)
        assert(NativeAddress.of(bucket, s3("endpoint" -> "http://127.0.0.1:2")).isRight, property)
      } finally sys.props.remove(property): Unit
    }
  }

  test("a proxy's name may have an underscore") {
    val properties = Seq("http.proxyHost" -> "the_proxy.invalid", "http.proxyPort" -> "1")
    sys.props ++= properties
    try {
      val plain = azure("always.use.https" -> false)
      assert(NativeAddress.of(URI.create(s"abfs://tables@$Host"), plain).isRight)
    } finally (sys.props --= properties.map(_._1)): Unit
  }

  private val Host = "account.dfs.core.invalid"

  /** Told whether the account has a namespace, ABFS starts without a request. */
  private def azure(settings: (String, Any)*) = configuration(
    (Seq(
      s"account.key.$Host" -> "a2V5",
      "account.hns.enabled" -> true,
      "networking.library" -> "JDK_HTTP_URL_CONNECTION") ++ settings).map { case (name, value) =>
      s"fs.azure.$name" -> value
    })

  test("an account that has its own choice of TLS, or another kind of host, is left to Hadoop") {
    for (setting <- Seq(
        s"always.use.https.$Host" -> false,
        s"fns.account.service.type.$Host" -> "BLOB")) {
      val conf = azure(setting, "account.hns.enabled" -> false)
      assert(NativeAddress.of(URI.create(s"abfs://tables@$Host"), conf).isLeft, setting)
    }
  }

  for ((scheme, settings) <- Seq[(String, Seq[(String, Any)])](
      "abfss" -> Nil,
      "abfs" -> Nil,
      "abfs" -> Seq("always.use.https" -> false),
      "abfss" -> Seq("abfs.endpoint" -> "127.0.0.1:1", s"abfs.endpoint.$Host" -> "127.0.0.1:2"),
      "abfss" -> Seq("abfs.endpoint" -> "no-port.invalid")))
    test(s"$scheme with ${settings.mkString(", ")}") {
      val (root, conf) = (URI.create(s"$scheme://tables@$Host"), azure(settings: _*))
      val fileSystem = FileSystem.newInstance(root, conf)
      try
        assert(
          NativeAddress.of(root, conf) == Right(
            s"${call(call(fileSystem, "getAbfsClient"), "getBaseUrl")}/key"))
      finally fileSystem.close()
    }
}
