package io.sluice.harness

import java.io.File
import java.net.{HttpURLConnection, Socket, URI, URLEncoder}

import org.apache.commons.io.FileUtils

/** fake-gcs-server on loopback, with the bucket `tables`. It checks no credentials. */
final class GcsServer {
  private val server = Program.installed("fake-gcs-server", "fake-gcs-server") { home =>
    Seq("env", s"GOBIN=$home", "go", "install", "github.com/fsouza/fake-gcs-server@v1.56.1")
  }

  val port: Int = Program.freePorts(1).head

  new Program({ directory =>
    new File(directory, "data/tables").mkdirs()
    Seq(
      server,
      "-scheme=http",
      "-host=127.0.0.1",
      s"-port=$port",
      "-backend=memory",
      s"-data=$directory/data",
      // It serves objects by their plain paths only under this name.
      "-public-host=localhost")
  }).await(new Socket("127.0.0.1", port).close())

  /** Returns the new path. */
  def upload(file: File, name: String): String = {
    val query = s"uploadType=media&name=${URLEncoder.encode(name, "UTF-8")}"
    val request = new URI(s"http://127.0.0.1:$port/upload/storage/v1/b/tables/o?$query").toURL
      .openConnection()
      .asInstanceOf[HttpURLConnection]
    request.setDoOutput(true)
    request.setRequestProperty("Content-Type", "application/octet-stream")
    FileUtils.copyFile(file, request.getOutputStream)
    request.getInputStream.close()
    s"gs://tables/$name"
  }
}
