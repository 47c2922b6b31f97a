package io.sluice.spark.storage

import java.net.URI

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.FileSystem

/** In Sluice's package, to see where the native client would go without letting it. */
object NativeAddress {

  /** Of the object `key`, once the bucket is known to be in `region`. Or else why it is left to Hadoop. */
  def of(root: URI, conf: Configuration, region: Option[String] = None): Either[String, String] = {
    val fileSystem = FileSystem.newInstance(root, conf)
    try
      Route.of(fileSystem, Route.Automatic) match {
        case Route.Native(store, _, _) =>
          val options = store.options
          val isInHost = options.get("virtual_hosted_style_request").contains("true")
          val container =
            if (isInHost) None else options.get("bucket").orElse(options.get("container_name"))
          val server = region.fold(store.address)(store.regionalEndpoint.get.replace("{region}", _))
          Right((server +: container.toSeq :+ "key").mkString("/"))
        case other => Left(other.toString)
      }
    finally fileSystem.close()
  }
}
