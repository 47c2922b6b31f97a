package io.sluice.it.storage

import java.lang.reflect.InvocationHandler
import java.security.PrivilegedAction
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.atomic.AtomicReference
import javax.net.ssl.SSLContext

import scala.collection.JavaConverters._

import org.apache.commons.lang3.reflect.{ConstructorUtils, MethodUtils}
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.security.UserGroupInformation
import org.apache.hadoop.security.alias.CredentialProviderFactory
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec

import io.sluice.harness.{Certificate, Proxy, S3Server, Tunnel}
import io.sluice.harness.Proxy._
import io.sluice.it.{LogCapture, Outcome}

/** Credentials, regions, TLS and proxies. */
class S3AccessSuite extends S3aSuite {
  private def hasSdkV2 = sparkIsAtLeast("4.0")

  private def overTls[T](certificate: Certificate)(settings: Proxy => Seq[(String, Any)])(
      body: Proxy => T): T = {
    val proxy = new Proxy(server.port, certificate = Some(certificate))
    val endpoint = "fs.s3a.endpoint" -> s"https://localhost:${proxy.port}"
    behind(proxy, endpoint +: settings(proxy): _*)(body)
  }

  private def checkNative(proxy: Proxy): Unit = {
    assertRoute(assertSame(native(over(table, checksum)), expected), NativeFetches)
    assertNative(proxy)
  }

  /** The only provider that is named has nothing to give, so S3A goes on to those that are added. */
  private val NoKeys = Seq[(String, Any)](
    "fs.s3a.aws.credentials.provider" -> "org.apache.hadoop.fs.s3a.TemporaryAWSCredentialsProvider",
    "fs.s3a.access.key" -> None,
    "fs.s3a.secret.key" -> None)

  /** A provider of the running SDK. It gives a key, a secret and perhaps a session token. */
  private def provide(keys: => Seq[String]): Unit = {
    val prefix = if (hasSdkV2) "software.amazon.awssdk.auth.credentials." else "com.amazonaws.auth."
    def named(v1: String, v2: String) = Class.forName(prefix + (if (hasSdkV2) v2 else v1))
    val handler: InvocationHandler = (_, method, _) =>
      if (!method.getName.endsWith("Credentials")) "the provider of the tests"
      else {
        val now = keys
        val kind =
          if (now.size == 3) named("BasicSessionCredentials", "AwsSessionCredentials")
          else named("BasicAWSCredentials", "AwsBasicCredentials")
        if (hasSdkV2) MethodUtils.invokeStaticMethod(kind, "create", now: _*)
        else ConstructorUtils.invokeConstructor(kind.asInstanceOf[Class[AnyRef]], now: _*)
      }
    val interface = named("AWSCredentialsProvider", "AwsCredentialsProvider")
    val provider =
      java.lang.reflect.Proxy.newProxyInstance(getClass.getClassLoader, Array(interface), handler)
    val providers = MethodUtils.invokeMethod(sharedFileSystem, "shareCredentials", "tests")
    MethodUtils.invokeMethod(providers, "add", provider)
    providers.asInstanceOf[AutoCloseable].close()
  }

  private val First = Seq(S3Server.AccessKey, S3Server.SecretKey)
  private val Second = Seq(S3Server.LaterAccessKey, S3Server.LaterSecretKey)
  private val Expired = Refuse(400, "<Error><Code>ExpiredToken</Code></Error>")

  test("keys that rotate and expire in mid-scan, over TLS and through a proxy with a password") {
    val path = server.upload(largeFile, "rotating.parquet")
    val password = "p@ss: /word"
    def throughTunnel(proxy: Proxy) = NoKeys ++ Seq[(String, Any)](
      "fs.s3a.endpoint" -> s"https://${Tunnel.Target}",
      "fs.s3a.proxy.host" -> "127.0.0.1",
      "fs.s3a.proxy.port" -> new Tunnel(proxy.port, Some(s"user:$password")).port,
      "fs.s3a.proxy.username" -> "user",
      "fs.s3a.proxy.password" -> password)
    overTls(Certificate.Valid)(throughTunnel) { proxy =>
      val current = new AtomicReference(First)
      provide(current.get)
      val (answer, log) = LogCapture("io.sluice")(checkChangeMidway(proxy, path) {
        // The first request to come is already signed with the keys that then expire.
        proxy.fate = head =>
          if (head.contains(First.head)) { current.set(Second); Expired }
          else Pass
      })
      assert(Seq(First, Second).forall(keys => proxy.requests.exists(_.contains(keys.head))))
      assert(!(First ++ Second :+ password).exists((log + answer.plan).contains(_)))
    }
  }

  test("a proxy's password is in no message") {
    val data = withS3()(_ => spark.read.format("sluice").schema(Schema).load(table))
    def wrongLogin(proxy: Proxy) = Seq[(String, Any)](
      Route -> "native",
      "spark.sluice.storage.retries" -> 0,
      "fs.s3a.endpoint" -> s"https://${Tunnel.Target}",
      "fs.s3a.proxy.host" -> "127.0.0.1",
      "fs.s3a.proxy.port" -> new Tunnel(proxy.port, Some("user:right")).port,
      "fs.s3a.proxy.username" -> "user",
      "fs.s3a.proxy.password" -> "the-wrong-password")
    overTls(Certificate.Valid)(wrongLogin) { _ =>
      val (refusal, log) = LogCapture("io.sluice")(refused(Outcome.of(data)))
      assertMentions(refusal.messages, "proxy authorization required")
      assert(!(refusal.messages + log).contains("the-wrong-password"))
    }
  }

  test("a session token is sent, and is in no message") {
    withS3(NoKeys :+ (Route -> "native"): _*) { proxy =>
      val current = new AtomicReference(First)
      provide(current.get)
      val data = spark.read.format("sluice").schema(Schema).load(table)
      current.set(Second :+ "the-session-token")
      proxy.fate = head => Refuse(403, head.filter(_ >= ' '))
      val (refusal, log) = LogCapture("io.sluice")(refused(Outcome.of(data)))
      assert(proxy.requests.exists(_.contains("x-amz-security-token: the-session-token")))
      assertMentions(refusal.messages, "x-amz-security-token: [secret]")
      assert(!current.get.exists((refusal.messages + log).contains(_)))
    }
  }

  test("the provider is asked as the user who reads") {
    withS3(NoKeys :+ ("spark.sluice.disable" -> "cache"): _*) { proxy =>
      provide(First)
      val scan = native(_.schema(Schema).load(table)).scans.head.asInstanceOf[BatchScanExec]
      val users = ConcurrentHashMap.newKeySet[String]()
      // Tasks inherit no user from the thread that starts a job, so the reader is driven directly.
      val firstBatch: PrivilegedAction[Boolean] = () => {
        provide { users.add(UserGroupInformation.getCurrentUser.getUserName); First }
        val reader = scan.readerFactory.createColumnarReader(scan.inputPartitions.head)
        try reader.next()
        finally reader.close()
      }
      assert(UserGroupInformation.createRemoteUser("reader").doAs(firstBatch))
      assert(users.asScala == Set("reader"))
      assertNative(proxy)
    }
  }

  test("keys in a credential store") {
    val (store, conf) = (s"localjceks://file${newPath()}.jceks", new Configuration)
    conf.set(CredentialProviderFactory.CREDENTIAL_PROVIDER_PATH, store)
    val provider = CredentialProviderFactory.getProviders(conf).get(0)
    provider.createCredentialEntry("fs.s3a.secret.key", S3Server.SecretKey.toCharArray)
    provider.flush()
    withS3(
      "fs.s3a.secret.key" -> None,
      CredentialProviderFactory.CREDENTIAL_PROVIDER_PATH -> store)(checkNative)
  }

  test("with no region, that of the SDK is taken")(
    withS3("fs.s3a.endpoint.region" -> None)(checkNative))

  test("a bucket in another region is followed there") {
    assume(hasSdkV2, "version 1 of the SDK follows it only at AWS's own hosts")
    withS3("fs.s3a.endpoint.region" -> None) { proxy =>
      val moved = Refuse(301, headers = Seq("x-amz-bucket-region: eu-west-3"))
      proxy.fate = head => if (head.contains("/eu-west-3/s3/")) Pass else moved
      checkNative(proxy)
    }
  }

  test("the JVM's proxy is followed, but not for a host that it leaves out") {
    for (isLeftOut <- Seq(false, true)) {
      val proxy = new Proxy(server.port, certificate = Some(Certificate.Valid))
      // The tunnel refuses the one address, and the other is reached only through it.
      val host = if (isLeftOut) s"localhost:${proxy.port}" else Tunnel.Target
      val properties = jvmProxy(new Tunnel(proxy.port).port, "http", "https") :+
        ("http.nonProxyHosts" -> (if (isLeftOut) "x|local*" else "x"))
      withProperties(properties: _*)(
        behind(proxy, "fs.s3a.endpoint" -> s"https://$host")(checkNative))
    }
  }

  for ((name, certificate, cause) <- Seq(
      ("an unknown authority", Certificate.FromAnotherAuthority, "UnknownIssuer"),
      ("another host's name", Certificate.ForAnotherHost, "not valid for name"));
    route <- Seq("auto", "native"))
    test(s"$route: a certificate with $name is refused") {
      val data = withS3()(_ => spark.read.format("sluice").schema(Schema).load(table))
      overTls(certificate)(_ => Seq(Route -> route, "spark.sluice.storage.retries" -> 0)) { proxy =>
        val refusal = refused(Outcome.of(data))
        assert(refusal.conditions.contains("SLUICE_STORAGE_FAILED") && proxy.requests.isEmpty)
        if (route == "native") assertMentions(refusal.messages, cause)
      }
    }

  test("what cannot be followed stays with Hadoop, with the reason") {
    def check(reason: String, more: (String, Any)*) = overTls(Certificate.Valid)(_ => more) { _ =>
      val data = spark.read.format("sluice").schema(Schema).load(table)
      assertMentions(data.queryExecution.toString, s"Hadoop, because $reason")
    }
    withProperties("com.sun.net.ssl.checkRevocation" -> false)(check("com.sun.net.ssl.check"))
    val (default, custom) = (SSLContext.getDefault, Certificate.Valid.context)
    SSLContext.setDefault(custom)
    try check("the JVM's SSLContext has been replaced")
    finally SSLContext.setDefault(default)
    overTls(Certificate.Valid)(proxy =>
      Seq[(String, Any)](
        "fs.s3a.endpoint" -> s"https://${Tunnel.Target}",
        "fs.s3a.proxy.host" -> "127.0.0.1",
        "fs.s3a.proxy.port" -> new Tunnel(proxy.port).port,
        "fs.s3a.proxy.domain" -> "office")) { _ =>
      val answer = assertSame(native(over(table, checksum)), expected)
      assertRoute(answer, HadoopFetches)
      assertMentions(answer.plan.toString, "Hadoop, because the proxy wants NTLM")
    }
  }
}
