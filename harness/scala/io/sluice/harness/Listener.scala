package io.sluice.harness

import java.io.{Closeable, IOException, InputStream}
import java.net.{InetAddress, Socket}
import java.util.concurrent.ConcurrentHashMap
import javax.net.ServerSocketFactory

/** Serves each connection to a port on loopback with a thread of its own. */
abstract class Listener(factory: ServerSocketFactory) extends Closeable {
  private val listener = factory.createServerSocket(0, 256, InetAddress.getLoopbackAddress)
  private val sockets = ConcurrentHashMap.newKeySet[Socket]()

  val port: Int = listener.getLocalPort

  inBackground(while (true) {
    val client = held(listener.accept())
    inBackground(
      try serve(client)
      finally hangUp(client))
  })

  protected def serve(client: Socket): Unit

  protected def held(socket: Socket): Socket = {
    socket.setTcpNoDelay(true)
    sockets.add(socket)
    socket
  }

  protected def hangUp(some: Socket*): Unit = some.foreach { socket =>
    if (sockets.remove(socket)) socket.close()
  }

  protected def isHeld(socket: Socket): Boolean = sockets.contains(socket)

  /** Of an HTTP request. It is empty once the client has gone. */
  protected def readHead(in: InputStream): String = {
    val head = new java.lang.StringBuilder
    def isWhole = head.indexOf("\r\n\r\n", head.length - 4) >= 0
    Iterator.continually(in.read()).takeWhile(_ >= 0).exists { byte =>
      head.append(byte.toChar); isWhole
    }
    if (isWhole) head.toString else ""
  }

  protected def inBackground(work: => Unit): Unit = {
    // A closed socket is how each of these threads ends.
    val thread = new Thread(
      () =>
        try work
        catch { case _: IOException => },
      "listener")
    thread.setDaemon(true)
    thread.start()
  }

  override def close(): Unit = {
    listener.close()
    sockets.forEach(hangUp(_))
  }
}
