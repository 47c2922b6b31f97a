package io.sluice.harness

import java.io.{BufferedInputStream, Closeable, IOException, InputStream}
import java.net.{InetAddress, ServerSocket, Socket}
import java.nio.charset.StandardCharsets.ISO_8859_1
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.atomic.{AtomicInteger, AtomicLong}

/** Stands before an HTTP server on loopback to count, delay and spoil requests that have no body. */
final class Proxy(serverPort: Int, delayMillis: Long = 0) extends Closeable {
  import Proxy._

  private val listener = new ServerSocket(0, 256, InetAddress.getLoopbackAddress)
  private val sockets = ConcurrentHashMap.newKeySet[Socket]()

  val port: Int = listener.getLocalPort
  val requests: AtomicLong = new AtomicLong
  val bytes: AtomicLong = new AtomicLong

  /** Requests that get no answer, and for which the client still waits. */
  val stalled: AtomicInteger = new AtomicInteger

  /** Decides by a request's head. */
  @volatile var fate: String => Fate = (_ => Pass)

  inBackground(while (true) {
    val client = listener.accept()
    inBackground(serve(client))
  })

  private def serve(client: Socket): Unit = {
    val server = new Socket(InetAddress.getLoopbackAddress, serverPort)
    val both = Seq(client, server)
    both.foreach { socket => socket.setTcpNoDelay(true); sockets.add(socket) }
    def hangUp(): Unit = both.foreach { socket => socket.close(); sockets.remove(socket) }
    val allowance = new AtomicLong(Long.MaxValue)
    inBackground(
      try relay(server, client, allowance)
      finally hangUp())
    val in = new BufferedInputStream(client.getInputStream)
    try
      Iterator.continually(readHead(in)).takeWhile(_.nonEmpty).foreach { head =>
        requests.incrementAndGet()
        Thread.sleep(delayMillis)
        fate(head) match {
          case Pass =>
            allowance.set(Long.MaxValue)
            server.getOutputStream.write(head.getBytes(ISO_8859_1))
          case CutAfter(count) =>
            allowance.set(count)
            server.getOutputStream.write(head.getBytes(ISO_8859_1))
          case Refuse(status, text) =>
            val body = if (head.startsWith("HEAD")) "" else text
            val reply = s"HTTP/1.1 $status Refused\r\nContent-Length: ${body.length}\r\n\r\n$body"
            client.getOutputStream.write(reply.getBytes(ISO_8859_1))
          case Drop => hangUp()
          case Stall =>
            stalled.incrementAndGet()
            try in.read()
            finally stalled.decrementAndGet(): Unit
        }
      }
    finally hangUp()
  }

  private def relay(server: Socket, client: Socket, allowance: AtomicLong): Unit = {
    val buffer = new Array[Byte](1 << 17)
    Iterator.continually(server.getInputStream.read(buffer)).takeWhile(_ >= 0).forall { count =>
      val allowed = allowance.getAndAdd(-count.toLong).min(count.toLong)
      bytes.addAndGet(allowed)
      client.getOutputStream.write(buffer, 0, allowed.toInt)
      allowed == count
    }: Unit
  }

  /** Empty once the client has gone. */
  private def readHead(in: InputStream): String = {
    val head = new java.lang.StringBuilder
    def isWhole = head.indexOf("\r\n\r\n", head.length - 4) >= 0
    Iterator.continually(in.read()).takeWhile(_ >= 0).exists { byte =>
      head.append(byte.toChar); isWhole
    }
    if (isWhole) head.toString else ""
  }

  private def inBackground(work: => Unit): Unit = {
    // A closed socket is how each of these threads ends.
    val thread = new Thread(
      () =>
        try work
        catch { case _: IOException => },
      "proxy")
    thread.setDaemon(true)
    thread.start()
  }

  override def close(): Unit = {
    listener.close()
    sockets.forEach(_.close())
  }
}

object Proxy {
  sealed trait Fate
  case object Pass extends Fate
  case object Drop extends Fate
  case object Stall extends Fate
  final case class CutAfter(bytes: Long) extends Fate
  final case class Refuse(status: Int, body: String = "") extends Fate
}
