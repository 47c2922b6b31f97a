package io.sluice.spark.joins

import java.util.{Collections, WeakHashMap}
import java.util.concurrent.ConcurrentHashMap

import scala.collection.mutable
import scala.util.Try

import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.execution.{CoalescedPartitionSpec, ShufflePartitionSpec, SparkPlan}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.joins.sluice.HashedRelations
import org.apache.spark.sql.types.DataType

import io.sluice.spark.plan.{KeySet, KeySupply, SharedKeys}

/** A column of a hash join's own broadcast. Each executor makes one set of it. */
private[joins] final class BroadcastKeys(
    relation: Broadcast[AnyRef],
    position: Int,
    dataType: DataType)
    extends KeySupply {
  override def keys: Option[SharedKeys] = {
    val hashed = relation.value
    BroadcastKeys.sets(hashed, position) {
      HashedRelations
        .rows(hashed)
        .filter(_ => HashedRelations.bytes(hashed) <= BroadcastKeys.MostBytes)
        .map { rows =>
          val found = new mutable.ArrayBuilder.ofLong
          KeySet.foreachKey(rows, position, dataType)(key => (found += key): Unit)
          val all = found.result()
          val set = KeySet.emptyFor(all.length.toLong)
          all.indices.foreach(index => set.add(all(index)))
          new SharedKeys(set.cells)
        }
    }
  }
}

private object BroadcastKeys {
  private val MostBytes = 256L << 20
  private val sets = new ByColumn[Option[SharedKeys]]
}

/** Keys that the driver has made. */
private[joins] final class SentKeys(cells: Broadcast[Array[Long]], bloom: Option[Any] = None)
    extends KeySupply {
  private val id = SharedKeys.newId()

  override def keys: Option[SharedKeys] = Some(new SharedKeys(cells.value, id, bloom))
}

/** A column of a shuffle that has been written. */
private[joins] object ShuffleKeys {
  private val RowsPerTask = 100000
  private val collected = new ByColumn[SentKeys]

  /** Runs a job that reads the shuffle once more. */
  def of(shuffle: ShuffleExchangeExec, rows: Long, position: Int): KeySupply =
    collected(shuffle.shuffleDependency, position) {
      val dataType = shuffle.output(position).dataType
      val tasks = (rows / RowsPerTask + 1).min(KeyTasks.Most.toLong).toInt
      val ranges =
        (0 until shuffle.numPartitions).grouped((shuffle.numPartitions + tasks - 1) / tasks)
      val specs = ranges
        .map(range => CoalescedPartitionSpec(range.head, range.last + 1))
        .toArray[ShufflePartitionSpec]
      val sets = shuffle
        .getShuffleRDD(specs)
        .mapPartitions(some => Iterator(KeyTasks.cells(some, position, dataType, rows)))
      new SentKeys(sets.context.broadcast(sets.reduce(KeyTasks.merged)))
    }
}

/** A column of a scan that runs only for its keys. */
private[joins] object ScanKeys {

  /** None if a file cannot be read. Whether that fails the query is for the join's own scan to say. */
  def of(scan: SparkPlan, key: Attribute, rows: Long): Option[KeySupply] = {
    val (position, dataType) = (Column(scan, key).position, key.dataType)
    val scanned =
      if (!scan.supportsColumnar) scan.execute()
      else scan.executeColumnar().flatMap(batch => Iterator.tabulate(batch.numRows)(batch.getRow))
    val sets = scanned
      .coalesce(KeyTasks.Most)
      .mapPartitions(some => Iterator(Try(KeyTasks.cells(some, position, dataType, rows)).toOption))
    val merged =
      if (scanned.partitions.isEmpty) Some(KeySet.emptyFor(0).cells)
      else sets.reduce((all, more) => all.flatMap(all => more.map(KeyTasks.merged(all, _))))
    merged.map(cells => new SentKeys(sets.context.broadcast(cells)))
  }
}

/** The tasks of a job for keys return sets of a fixed size, and no keys. */
private object KeyTasks {
  val Most: Int = 16

  /** `rows` is the number in all tasks. */
  def cells(
      some: Iterator[InternalRow],
      position: Int,
      dataType: DataType,
      rows: Long): Array[Long] = {
    val set = KeySet.emptyFor(rows)
    KeySet.foreachKey(some, position, dataType)(set.add)
    set.cells
  }

  def merged(all: Array[Long], more: Array[Long]): Array[Long] = {
    new KeySet(all).addAll(new KeySet(more))
    all
  }
}

/** Keeps a value for each column of something, as long as that is in use. */
private final class ByColumn[T] {
  private val owners =
    Collections.synchronizedMap(new WeakHashMap[AnyRef, ConcurrentHashMap[Int, T]])

  def apply(owner: AnyRef, position: Int)(make: => T): T =
    owners.computeIfAbsent(owner, _ => new ConcurrentHashMap).computeIfAbsent(position, _ => make)
}
