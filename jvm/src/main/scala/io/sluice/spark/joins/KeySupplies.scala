package io.sluice.spark.joins

import java.util.{Collections, WeakHashMap}
import java.util.concurrent.ConcurrentHashMap

import scala.collection.mutable

import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.execution.{CoalescedPartitionSpec, ShufflePartitionSpec}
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
  private val MostTasks = 16
  private val collected = new ByColumn[SentKeys]

  /** Runs a job that reads the shuffle once more. Its tasks return sets of a fixed size, and no keys. */
  def of(shuffle: ShuffleExchangeExec, rows: Long, position: Int): KeySupply =
    collected(shuffle.shuffleDependency, position) {
      val dataType = shuffle.output(position).dataType
      val tasks = (rows / RowsPerTask + 1).min(MostTasks.toLong).toInt
      val ranges =
        (0 until shuffle.numPartitions).grouped((shuffle.numPartitions + tasks - 1) / tasks)
      val specs = ranges
        .map(range => CoalescedPartitionSpec(range.head, range.last + 1))
        .toArray[ShufflePartitionSpec]
      val sets = shuffle.getShuffleRDD(specs).mapPartitions { some =>
        val set = KeySet.emptyFor(rows)
        KeySet.foreachKey(some, position, dataType)(set.add)
        Iterator(set.cells)
      }
      val merged = sets.reduce { (all, more) =>
        new KeySet(all).addAll(new KeySet(more))
        all
      }
      new SentKeys(sets.context.broadcast(merged))
    }
}

/** Keeps a value for each column of something, as long as that is in use. */
private final class ByColumn[T] {
  private val owners =
    Collections.synchronizedMap(new WeakHashMap[AnyRef, ConcurrentHashMap[Int, T]])

  def apply(owner: AnyRef, position: Int)(make: => T): T =
    owners.computeIfAbsent(owner, _ => new ConcurrentHashMap).computeIfAbsent(position, _ => make)
}
