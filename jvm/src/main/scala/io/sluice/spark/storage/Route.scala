package io.sluice.spark.storage

import java.util.{Collections, WeakHashMap}

import scala.collection.concurrent.TrieMap
import scala.util.control.NonFatal

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{ChecksumFileSystem, FileSystem, Path}
import org.apache.spark.sql.internal.SQLConf

import io.sluice.spark.plan.SluiceConf

/** The way to one file system's bytes. */
private[spark] sealed trait Route extends Serializable

private[spark] object Route {
  final case class Local(verifiesChecksums: Boolean) extends Route

  /** If it is forced, its failure is final, and Hadoop gets no try. */
  final case class Native(store: StoreConfig, connector: Connector, isForced: Boolean)
      extends Route {
    override def toString: String = "native client"
  }

  final case class Hadoop(reason: String) extends Route {
    override def toString: String = s"Hadoop, because $reason"
  }

  sealed trait Choice extends Serializable
  case object Automatic extends Choice
  case object ForceHadoop extends Choice
  case object ForceNative extends Choice

  private val Key = SluiceConf.StorageRoute.key

  /** A subclass could do anything to a path or its bytes, so only these are bypassed. */
  private val StockLocal = Set(
    "org.apache.hadoop.fs.LocalFileSystem",
    "org.apache.hadoop.fs.RawLocalFileSystem",
    "org.apache.hadoop.hive.ql.io.ProxyLocalFileSystem")
  private val Forbidden = Hadoop(s"$Key is hadoop")

  private type Decision = Either[String, StoreConfig]

  /** By a connector's owner, its bucket and the choice. */
  private val known =
    Collections.synchronizedMap(new WeakHashMap[AnyRef, TrieMap[(String, Choice), Decision]])

  def choice(conf: SQLConf): Choice = SluiceConf.StorageRoute.in(conf) match {
    case Some("hadoop") => ForceHadoop
    case Some("native") => ForceNative
    case _ => Automatic
  }

  def of(path: Path, hadoopConf: Configuration, choice: Choice): Route = {
    val fileSystem = path.getFileSystem(hadoopConf)
    if (StockLocal(fileSystem.getClass.getName) && choice != ForceHadoop) {
      val verifies = hadoopConf.getBoolean("fs.file.checksum.verify", true)
      Local(verifies && fileSystem.isInstanceOf[ChecksumFileSystem])
    } else of(fileSystem, choice)
  }

  /** Never `Local`. */
  def of(fileSystem: FileSystem, choice: Choice): Route = {
    val name = fileSystem.getClass.getName
    HadoopConnector.of(fileSystem) match {
      case Some(connector) if HadoopConnector.Stock(name) || choice != Automatic =>
        of(connector, choice)
      case _ if choice == ForceHadoop => Forbidden
      case _ => Hadoop(s"the file system is $name")
    }
  }

  def of(connector: Connector, choice: Choice): Route = choice match {
    case ForceHadoop => Forbidden
    case Automatic =>
      remembered(connector, choice)(equivalentStore(connector))
        .fold(Hadoop(_), Native(_, connector, isForced = false))
    case ForceNative =>
      remembered(connector, choice)(forcedStore(connector)).fold(
        why => throw new IllegalArgumentException(s"$Key is native, but $why. Set it to auto."),
        Native(_, connector, isForced = true))
  }

  private def equivalentStore(connector: Connector) = for {
    _ <- connector.difference.toLeft(())
    _ <- Either.cond(!sys.props.contains("socksProxyHost"), (), "socksProxyHost is set")
    direct <- connector.store
    store <- connector.proxy(direct.address).map(proxy => direct.copy(proxy = proxy))
    _ <- (if (store.usesTls) JvmTrust.difference else None).toLeft(())
  } yield store

  private def forcedStore(connector: Connector) =
    connector.store.map(store => store.copy(proxy = connector.proxy(store.address).getOrElse(None)))

  private def remembered(connector: Connector, choice: Choice)(decide: => Decision): Decision = {
    val decisions = known.computeIfAbsent(connector.owner, _ => TrieMap.empty)
    decisions.getOrElseUpdate(
      (connector.bucket, choice),
      try decide
      catch {
        case missing: ReflectiveOperationException =>
          Left(s"this release of the connector lacks ${missing.getMessage}")
        // Its message could quote a secret.
        case failure @ (NonFatal(_) | _: LinkageError) =>
          Left(s"asking the connector for its settings gave a ${failure.getClass.getName}")
      })
  }
}
