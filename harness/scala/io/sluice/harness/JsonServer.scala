package io.sluice.harness

import java.io.Closeable
import java.net.{InetAddress, InetSocketAddress}
import java.nio.charset.StandardCharsets.UTF_8

import com.sun.net.httpserver.HttpServer

/** Hands out what a test gives it for each path, as a service for tokens or credentials does. */
final class JsonServer(answer: String => String) extends Closeable {
  private val server =
    HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress, 0), 0)
  server.createContext(
    "/",
    exchange => {
      val body = answer(exchange.getRequestURI.getPath).getBytes(UTF_8)
      exchange.getResponseHeaders.add("Content-Type", "application/json")
      exchange.sendResponseHeaders(200, body.length.toLong)
      exchange.getResponseBody.write(body)
      exchange.close()
    })
  server.start()

  val address: String = s"http://127.0.0.1:${server.getAddress.getPort}"

  override def close(): Unit = server.stop(0)
}
