package io.sluice.harness

import java.io.{BufferedInputStream, IOException, InputStream}
import java.net.Socket
import java.nio.charset.StandardCharsets.ISO_8859_1
import java.util.concurrent.ConcurrentLinkedQueue
import java.util.concurrent.atomic.{AtomicInteger, AtomicLong}
import java.util.concurrent.locks.LockSupport
import javax.net.{ServerSocketFactory, SocketFactory}
import javax.net.ssl.SSLSocketFactory

import scala.collection.JavaConverters._

import org.apache.commons.io.IOUtils

/**
 * Stands before an HTTP server on loopback to log, delay and spoil its requests.
 *
 * @param certificate with which it speaks TLS to its clients
 */
final class Proxy(
    serverPort: Int,
    certificate: Option[Certificate] = None,
    serverUsesTls: Boolean = false)
    extends Listener(
      certificate.fold(ServerSocketFactory.getDefault)(_.context.getServerSocketFactory)) {
  import Proxy._

  private val heads = new ConcurrentLinkedQueue[String]

  val bytes: AtomicLong = new AtomicLong

  /** Connections that a client has closed with part of an answer unread. */
  val aborts: AtomicInteger = new AtomicInteger

  /** Requests that get no answer, and for which the client still waits. */
  val stalled: AtomicInteger = new AtomicInteger

  @volatile var delayMillis: Long = 0

  /** For each connection. */
  @volatile var bytesPerSecond: Double = Double.PositiveInfinity

  /** Decides by a request's head. */
  @volatile var fate: String => Fate = (_ => Pass)

  /** The head of each request. */
  def requests: Seq[String] = heads.asScala.toVector

  def forget(): Unit = {
    heads.clear()
    bytes.set(0)
    aborts.set(0)
  }

  override protected def serve(client: Socket): Unit = {
    val factory = if (serverUsesTls) SSLSocketFactory.getDefault else SocketFactory.getDefault
    val server = held(factory.createSocket("127.0.0.1", serverPort))
    def untilClosed(work: => Unit): Unit =
      try work
      catch { case _: IOException if isHeld(client) => aborts.incrementAndGet(): Unit }
      finally hangUp(client, server)
    val allowance = new AtomicLong(Long.MaxValue)
    inBackground(untilClosed(relay(server, client, allowance)))
    val in = new BufferedInputStream(client.getInputStream)
    def answer(head: String): Unit = {
      heads.add(head)
      Thread.sleep(delayMillis)
      fate(head) match {
        case Pass =>
          allowance.set(Long.MaxValue)
          server.getOutputStream.write(head.getBytes(ISO_8859_1))
        case CutAfter(count) =>
          allowance.set(count)
          server.getOutputStream.write(head.getBytes(ISO_8859_1))
        case Refuse(status, text, headers) =>
          val body = if (head.startsWith("HEAD")) "" else text
          val lines = s"HTTP/1.1 $status Refused" +: s"Content-Length: ${body.length}" +: headers
          client.getOutputStream.write(
            lines.mkString("", "\r\n", s"\r\n\r\n$body").getBytes(ISO_8859_1))
        case Drop => hangUp(client, server)
        case Stall =>
          stalled.incrementAndGet()
          try in.read(): Unit
          finally stalled.decrementAndGet(): Unit
      }
    }
    untilClosed(
      Iterator.continually(readHead(in)).takeWhile(_.nonEmpty).map(withBody(in)).foreach(answer))
  }

  /** A batch for Google Cloud Storage is a POST, with requests and their tokens in its body. */
  private def withBody(in: InputStream)(head: String): String = {
    val length = """(?is)^POST.*\ncontent-length: (\d+)""".r.findFirstMatchIn(head)
    head + new String(IOUtils.toByteArray(in, length.fold(0)(_.group(1).toInt)), ISO_8859_1)
  }

  private def relay(server: Socket, client: Socket, allowance: AtomicLong): Unit = {
    val buffer = new Array[Byte](1 << 17)
    Iterator.continually(server.getInputStream.read(buffer)).takeWhile(_ >= 0).forall { count =>
      val allowed = allowance.getAndAdd(-count.toLong).min(count.toLong)
      bytes.addAndGet(allowed)
      LockSupport.parkNanos((allowed * 1e9 / bytesPerSecond).toLong)
      client.getOutputStream.write(buffer, 0, allowed.toInt)
      allowed == count
    }: Unit
  }
}

object Proxy {
  sealed trait Fate
  case object Pass extends Fate
  case object Drop extends Fate
  case object Stall extends Fate
  final case class CutAfter(bytes: Long) extends Fate
  final case class Refuse(status: Int, body: String = "", headers: Seq[String] = Nil) extends Fate

  def isFromNativeClient(head: String): Boolean = head.contains("object_store")
}
