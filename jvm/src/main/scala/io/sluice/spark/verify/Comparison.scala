package io.sluice.spark.verify

import scala.collection.mutable

import org.apache.spark.Partitioner
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.StructType

/**
 * Compares two answers in any order.
 *
 * @param positions of the columns that count
 * @param tolerance by which floats may differ, as a share of the larger
 */
private[verify] final class Comparison(output: StructType, positions: Seq[Int], tolerance: Double)
    extends Serializable {
  import Comparison._

  val schema: StructType = StructType(positions.map(output(_)))

  /** The count of the rows, and the sum of their hashes. It shuffles nothing. */
  def digest(rows: RDD[UnsafeRow]): (Long, Long) = {
    val digests = rows.mapPartitions { partition =>
      var (count, sum) = (0L, 0L)
      partition.foreach { row =>
        count += 1
        sum += hash(row)
      }
      Iterator(count -> sum)
    }.collect()
    (digests.map(_._1).sum, digests.map(_._2).sum)
  }

  def counted(rows: RDD[UnsafeRow]): Counted = rows.map(_.copy() -> 1L)

  /** How many more times each row is among `ours` than among `theirs`, unless that is 0. */
  def surplus(ours: Counted, theirs: Counted): Counted =
    ours.union(theirs.mapValues(-_)).reduceByKey(_ + _).filter(_._2 != 0)

  /** Without the pairs of rows that differ only within the tolerance. */
  def beyondTolerance(surplus: Counted): Counted = if (tolerance == 0) surplus
  else
    surplus.mapPartitions { rows =>
      val pack = UnsafeProjection.create(schema)
      rows.map { case counted @ (row, _) =>
        val (rest, floats) = Floats.takenFrom(row, schema)
        new Key(hash(pack(rest)), floats) -> counted
      }
    }.repartitionAndSortWithinPartitions(new ByRest(surplus.getNumPartitions.max(1)))
      .mapPartitions(unpaired)

  /** The rows come sorted, so a partner is among the latest few. A pair further apart is reported. */
  private def unpaired(rows: Iterator[(Key, (UnsafeRow, Long))]): Iterator[(UnsafeRow, Long)] = {
    val waiting = mutable.Queue.empty[Waiting]
    rows.flatMap { case (key, (row, count)) =>
      val arrived = new Waiting(key, row, count)
      val expired = mutable.Buffer.empty[Waiting]
      while (waiting.headOption.exists(first =>
          first.count == 0 || first.key.rest != key.rest || waiting.size >= MostWaiting))
        expired += waiting.dequeue()
      waiting.filter(_.key.isCloseTo(key, tolerance)).foreach(_.pairWith(arrived))
      waiting.enqueue(arrived)
      expired
    }.++(waiting.iterator).collect { case left if left.count != 0 => left.row -> left.count }
  }

  /** Those whose own values differ, of two answers with as many rows. */
  def differingColumns(unmatched: Counted): Seq[String] = {
    val sums = unmatched.mapPartitions { rows =>
      val columns = schema.map(field => StructType(Seq(field))).toVector
      val packs = columns.map(UnsafeProjection.create)
      rows.map { case (row, count) =>
        columns.indices.map { position =>
          val value = InternalRow(row.get(position, schema(position).dataType))
          val (rest, floats) =
            if (tolerance == 0) (value, Array.empty[Double])
            else Floats.takenFrom(value, columns(position))
          ColumnSum(
            count * hash(packs(position)(rest)),
            count.max(0) * floats.sum,
            (-count).max(0) * floats.sum)
        }
      }
    }.fold(schema.indices.map(_ => ColumnSum(0, 0, 0)))(_.zip(_).map { case (a, b) => a.plus(b) })
    schema.zip(sums).collect {
      case (column, sum) if sum.hashes != 0 || !Floats.areClose(sum.ours, sum.theirs, tolerance) =>
        column.name
    }
  }

  /** Equal rows get equal bytes. Unpacking first drops whatever lies under the NULLs of an array. */
  def packed(rows: RDD[InternalRow]): RDD[UnsafeRow] = rows.mapPartitions { partition =>
    val columns = positions.map(at => BoundReference(at, output(at).dataType, nullable = true))
    val (unpack, pack) = (SafeProjection.create(columns), UnsafeProjection.create(schema))
    partition.map(row => pack(unpack(row)))
  }
}

private[verify] object Comparison {

  /** Rows of the columns that count, each with a number of times that can be negative. */
  type Counted = RDD[(UnsafeRow, Long)]

  private val MostWaiting = 100

  private def hash(row: UnsafeRow) =
    XXH64.hashUnsafeBytes(row.getBaseObject, row.getBaseOffset, row.getSizeInBytes, 0)

  /** `rest` is the hash of all but the floats. */
  private final class Key(val rest: Long, val floats: Array[Double])
      extends Ordered[Key]
      with Serializable {
    override def compare(other: Key): Int =
      (Iterator(rest.compare(other.rest)) ++ pairs(other).map { case (a, b) => a.compare(b) })
        .find(_ != 0)
        .getOrElse(0)

    def isCloseTo(other: Key, tolerance: Double): Boolean =
      pairs(other).forall { case (a, b) => Floats.areClose(a, b, tolerance) }

    private def pairs(other: Key) = floats.iterator.zip(other.floats.iterator)
  }

  private final class ByRest(override val numPartitions: Int) extends Partitioner {
    override def getPartition(key: Any): Int =
      Math.floorMod(key.asInstanceOf[Key].rest.hashCode, numPartitions)
  }

  private final class Waiting(val key: Key, val row: UnsafeRow, var count: Long) {
    def pairWith(other: Waiting): Unit = if ((count > 0) != (other.count > 0)) {
      val pairs = count.abs.min(other.count.abs) * java.lang.Long.signum(count)
      count -= pairs
      other.count += pairs
    }
  }

  /** Over the unmatched rows. The hashes of a column that does not differ cancel out. */
  private final case class ColumnSum(hashes: Long, ours: Double, theirs: Double) {
    def plus(other: ColumnSum): ColumnSum =
      ColumnSum(hashes + other.hashes, ours + other.ours, theirs + other.theirs)
  }
}
