package org.apache.spark.sql.sluice

import org.apache.spark.rdd.{HadoopPartition, NewHadoopPartition, RDD}
import org.apache.spark.sql.execution.datasources.FilePartition

/** The size of the splits that a scan is to read. Hadoop's partitions are private to Spark. */
object SplitBytes {
  def of(scan: RDD[_]): Long = {
    // Asked at the top, a union lists its parts side by side.
    val partitions = scan.partitions
    if (scan.dependencies.isEmpty) of(partitions.toSeq)
    else scan.dependencies.map(parent => of(parent.rdd)).sum
  }

  def of(partitions: Seq[AnyRef]): Long = partitions.collect {
    case partition: FilePartition => partition.files.map(_.length).sum
    case partition: HadoopPartition => partition.inputSplit.value.getLength
    case partition: NewHadoopPartition => partition.serializableHadoopSplit.value.getLength
  }.sum
}
