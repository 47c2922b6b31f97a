package io.sluice.bench

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.catalog.{SupportsRead, Table, TableCapability, TableProvider}
import org.apache.spark.sql.connector.expressions.Transform
import org.apache.spark.sql.connector.read._
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.util.CaseInsensitiveStringMap
import org.apache.spark.sql.vectorized.ColumnarBatch

import io.sluice.spark.SluiceDataSource

/**
 * The ceiling for a scan: each task decodes one batch and hands it over again and again, until the
 * tasks together have given the number of rows in the option `rows`. What is left is Spark's work.
 */
final class ReplaySource extends TableProvider {
  private val sluice = new SluiceDataSource

  override def inferSchema(options: CaseInsensitiveStringMap): StructType =
    sluice.inferSchema(options)

  override def getTable(
      whole: StructType,
      partitioning: Array[Transform],
      properties: java.util.Map[String, String]): Table = {
    val table = sluice.getTable(whole, partitioning, properties).asInstanceOf[SupportsRead]
    new SupportsRead {
      override def name(): String = "replay"
      override def schema(): StructType = whole
      override def capabilities(): java.util.Set[TableCapability] =
        java.util.EnumSet.of(TableCapability.BATCH_READ)
      override def newScanBuilder(options: CaseInsensitiveStringMap): ScanBuilder =
        new SupportsPushDownRequiredColumns {
          private val builder =
            table.newScanBuilder(options).asInstanceOf[SupportsPushDownRequiredColumns]
          override def pruneColumns(required: StructType): Unit = builder.pruneColumns(required)
          override def build(): Scan = new ReplayScan(builder.build(), options.getLong("rows", 0))
        }
    }
  }
}

private final class ReplayScan(scan: Scan, rows: Long) extends Scan with Batch {
  private lazy val partitions = scan.toBatch.planInputPartitions()

  override def readSchema(): StructType = scan.readSchema()
  override def toBatch: Batch = this
  override def planInputPartitions(): Array[InputPartition] = partitions
  override def createReaderFactory(): PartitionReaderFactory =
    new ReplayFactory(scan.toBatch.createReaderFactory(), rows / partitions.length)
}

private final class ReplayFactory(real: PartitionReaderFactory, taskRows: Long)
    extends PartitionReaderFactory {
  override def supportColumnarReads(partition: InputPartition): Boolean = true

  override def createReader(partition: InputPartition): PartitionReader[InternalRow] =
    throw new UnsupportedOperationException("It replays batches only.")

  override def createColumnarReader(partition: InputPartition): PartitionReader[ColumnarBatch] =
    new PartitionReader[ColumnarBatch] {
      private val reader = real.createColumnarReader(partition)
      private var replayed = 0L

      override def next(): Boolean = (replayed > 0 || reader.next()) && replayed < taskRows && {
        replayed += get().numRows
        true
      }
      override def get(): ColumnarBatch = reader.get()
      override def close(): Unit = reader.close()
    }
}
