package io.sluice.spark.formats.iceberg.linked

import java.io.Closeable

import scala.collection.JavaConverters._

import org.apache.iceberg.{FileScanTask, ScanTask, ScanTaskGroup, Schema, Table}
import org.apache.iceberg.common.{DynConstructors, DynMethods}
import org.apache.iceberg.io.{CloseableIterator, FileIO}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.read.InputPartition

/** All that Sluice needs of the classes that are private to Iceberg's `spark.source` package. */
private[linked] object Reflection {
  private val Package = "org.apache.iceberg.spark.source"

  /** Its name depends on the Spark that Iceberg is built for. */
  private val Projection = Seq("projection", "expectedSchema")

  final class Scan(scan: AnyRef) {
    private def get[T](names: String*) = method(s"$Package.SparkScan", names).invoke[T](scan)

    def table: Table = get[Table]("table")
    def projection: Schema = get[Schema](Projection: _*)
    def tasks: Iterator[ScanTask] =
      get[java.util.List[ScanTaskGroup[ScanTask]]]("taskGroups").asScala.iterator
        .flatMap(_.tasks.asScala)
  }

  final class Partition(partition: InputPartition) {
    private def get[T](names: String*) =
      method(partition.getClass.getName, names).invoke[T](partition)

    private def inNewerReleases[T](name: String) =
      if (partition.getClass.getMethods.exists(_.getName == name)) Some(get[T](name)) else None

    lazy val table: Table = get[Table]("table")
    lazy val io: FileIO = inNewerReleases[FileIO]("io").getOrElse(table.io)
    lazy val projection: Schema = get[Schema](Projection: _*)
    def cachesDeletes: Boolean =
      inNewerReleases[Boolean]("cacheDeleteFilesOnExecutors").getOrElse(true)
    def tasks: Vector[FileScanTask] =
      get[ScanTaskGroup[FileScanTask]]("taskGroup").tasks.asScala.toVector

    private lazy val rowReader = DynConstructors
      .builder()
      .loader(getClass.getClassLoader)
      .hiddenImpl(s"$Package.RowDataReader", partition.getClass)
      .build[AnyRef]()
      .newInstance(partition)

    private lazy val open = method(rowReader.getClass.getName, Seq("open"), classOf[FileScanTask])

    /** One split, by Iceberg's own reader. */
    def rows(task: FileScanTask): Iterator[InternalRow] with Closeable = {
      val rows = open.invoke[CloseableIterator[InternalRow]](rowReader, task)
      new Iterator[InternalRow] with Closeable {
        override def hasNext: Boolean = rows.hasNext
        override def next(): InternalRow = rows.next()
        override def close(): Unit = rows.close()
      }
    }
  }

  private def method(owner: String, names: Seq[String], parameters: Class[_]*) = names
    .foldLeft(DynMethods.builder(names.head).loader(getClass.getClassLoader))(
      _.hiddenImpl(owner, _, parameters: _*))
    .build()
}
