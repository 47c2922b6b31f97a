package io.sluice.harness

import java.net.{InetAddress, Socket}
import java.nio.charset.StandardCharsets.{ISO_8859_1, UTF_8}
import java.util.Base64
import javax.net.ServerSocketFactory

import org.apache.commons.io.IOUtils

/**
 * A forward proxy for TLS, and the only way to [[Tunnel.Target]]. It connects that to a port on
 * loopback, and refuses all else.
 *
 * @param login a name, a colon and a password
 */
final class Tunnel(serverPort: Int, login: Option[String] = None)
    extends Listener(ServerSocketFactory.getDefault) {
  override protected def serve(client: Socket): Unit = {
    def reply(text: String) =
      client.getOutputStream.write(s"HTTP/1.1 $text\r\n\r\n".getBytes(ISO_8859_1))
    val head = readHead(client.getInputStream)
    val expected = login.map(text => Base64.getEncoder.encodeToString(text.getBytes(UTF_8)))
    if (!head.startsWith(s"CONNECT ${Tunnel.Target} ")) reply("403 Refused\r\nConnection: close")
    else if (!expected.forall(head.contains))
      reply("407 Refused\r\nProxy-Authenticate: Basic realm=\"tests\"\r\nConnection: close")
    else {
      val server = held(new Socket(InetAddress.getLoopbackAddress, serverPort))
      def relay(from: Socket, to: Socket): Unit =
        try IOUtils.copyLarge(from.getInputStream, to.getOutputStream): Unit
        finally hangUp(client, server)
      reply("200 Connected")
      inBackground(relay(server, client))
      relay(client, server)
    }
  }
}

object Tunnel {

  /** Nothing listens there. */
  val Target: String = "localhost:1"
}
