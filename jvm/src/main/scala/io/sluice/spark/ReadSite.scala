package io.sluice.spark

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap

/** Where a scan reads from and with what options, which is known before its query is. */
private[spark] final class ReadSite(
    val session: SparkSession,
    val options: Map[String, String],
    roots: Seq[Path],
    val hadoopConf: Configuration) {
  val storage: Storage = Storage.of(hadoopConf)

  /** Why no file here can be read natively, if none can. */
  val whyUnreachable: Option[String] = {
    def whyNot(root: Path) =
      storage.whyUnsupported(root.getFileSystem(hadoopConf).makeQualified(root))
    roots.headOption.filter(_ => roots.forall(whyNot(_).nonEmpty)).flatMap(whyNot)
  }
}

private[spark] object ReadSite {

  /** As in `read.parquet`, options reach the reader's configuration with their keys in lower case. */
  def apply(session: SparkSession, options: Map[String, String], roots: Seq[Path]): ReadSite =
    new ReadSite(
      session,
      options,
      roots,
      session.sessionState.newHadoopConfWithOptions(CaseInsensitiveMap(options)))
}
