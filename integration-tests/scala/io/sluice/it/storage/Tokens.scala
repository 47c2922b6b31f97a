package io.sluice.it.storage

import java.nio.charset.StandardCharsets.UTF_8
import java.util.Base64
import java.util.concurrent.ConcurrentHashMap

import io.sluice.harness.JsonServer

/** An OAuth token endpoint. Its tokens have the claims that Azurite checks, and soon expire. */
private[storage] object Tokens {
  private val LifeSeconds = 8L
  private val expiries = ConcurrentHashMap.newKeySet[(String, Long)]()

  private def now = System.currentTimeMillis / 1000

  private val server = new JsonServer({ _ =>
    val expiry = now + LifeSeconds
    val claims = s"""{"aud": "https://storage.azure.com", "iss": "https://sts.windows.net/tests/",
      |"iat": ${now - 9}, "nbf": ${now - 9}, "exp": $expiry}""".stripMargin
    val token = Seq("""{"alg": "HS256", "typ": "JWT"}""", claims, "signature")
      .map(part => Base64.getUrlEncoder.withoutPadding.encodeToString(part.getBytes(UTF_8)))
      .mkString(".")
    expiries.add(token -> expiry)
    s"""{"access_token": "$token", "token_type": "Bearer", "expires_in": $LifeSeconds}"""
  })

  val address: String = server.address

  def isValidIn(head: String): Boolean = expiries.stream.anyMatch { case (token, expiry) =>
    head.contains(s"Bearer $token") && now < expiry
  }

  def awaitExpiry(): Unit = Thread.sleep((LifeSeconds + 1) * 1000)
}
