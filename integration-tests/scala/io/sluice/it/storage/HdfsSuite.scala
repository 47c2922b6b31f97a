package io.sluice.it.storage

import java.io.File
import java.security.PrivilegedExceptionAction

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.hadoop.fs.permission.FsPermission
import org.apache.hadoop.hdfs.MiniDFSCluster
import org.scalatest.BeforeAndAfterAll

import io.sluice.it.Outcome

class HdfsSuite extends StorageSuite with BeforeAndAfterAll {
  private lazy val cluster = {
    val conf = new Configuration()
    conf.setLong("dfs.blocksize", 1 << 20)
    new MiniDFSCluster.Builder(conf, new File(newPath())).build()
  }
  private def hdfs = cluster.getFileSystem
  private def root = hdfs.getUri.toString

  override def afterAll(): Unit = cluster.shutdown()

  test("the queries agree with Spark") {
    dataFiles(local).foreach(file => copy(file, hdfs, s"$root/table/${file.getName}"))
    checkQueries(s"$root/table", HadoopFetches)
  }

  test("odd names")(checkOddNames(hdfs, root, HadoopFetches))

  test("a file replaced during a read gives the old rows or an error, never a mixture") {
    val path = s"$root/replaced.parquet"
    copy(largeFile, hdfs, path)
    replacedMidway(path)(copy(lookalike, hdfs, path)) match {
      case answer: io.sluice.it.Answer =>
        assertSame(answer, answered(viaSpark(_.load(largeFile.getPath))))
      case refusal => assertReplaced(refusal, path)
    }
  }

  test("a denial comes back as itself") {
    val path = s"$root/private.parquet"
    copy(largeFile, hdfs, path)
    hdfs.setPermission(new Path(path), new FsPermission("600"))
    def read = Outcome.of(spark.read.format("sluice").schema(Schema).load(path).limit(1))
    assert(answered(read).rows.size == 1)
    // Tasks inherit no user from the thread that starts a job, so the reader is driven directly.
    val stranger = org.apache.hadoop.security.UserGroupInformation.createRemoteUser("stranger")
    val scan = answered(viaSluice(_.schema(Schema).load(path).where("id = 1"))).scans.head
      .asInstanceOf[org.apache.spark.sql.execution.datasources.v2.BatchScanExec]
    val firstBatch: PrivilegedExceptionAction[Option[Throwable]] = { () =>
      val reader = scan.readerFactory.createColumnarReader(scan.inputPartitions.head)
      try scala.util.Try(reader.next()).failed.toOption
      finally reader.close()
    }
    val causes = stranger.doAs(firstBatch).toSeq.flatMap(Outcome.causes)
    assert(causes.exists(_.isInstanceOf[org.apache.hadoop.security.AccessControlException]))
    assertMentions(causes.mkString, "user=stranger")
  }
}
