package io.sluice.spark.formats.iceberg.linked

import java.io.{ByteArrayOutputStream, DataOutputStream}
import java.util.function.Supplier

import scala.collection.JavaConverters._

import org.apache.iceberg.{DeleteFile, FileScanTask, IcebergBuild}
import org.apache.iceberg.data.BaseDeleteLoader
import org.apache.iceberg.deletes.PositionDeleteIndex
import org.apache.iceberg.spark.SparkExecutorCache
import org.apache.iceberg.util.ByteBuffers
import org.roaringbitmap.longlong.Roaring64NavigableMap

import io.sluice.spark.formats.Releases
import io.sluice.spark.storage.Deletions

/** One file of deletes can serve many splits, so it goes through Iceberg's cache as usual. */
private final class DeleteLoader(partition: Reflection.Partition)
    extends BaseDeleteLoader((deletes: DeleteFile) => partition.io.newInputFile(deletes)) {
  private val cache =
    if (partition.cachesDeletes) Option(SparkExecutorCache.getOrCreate()) else None

  /** `keys` are those of [[EqualityKey.idsIn]] the task. */
  def load(task: FileScanTask, keys: Seq[(Set[Integer], EqualityKey)]): Deletions = {
    val (byKey, byPosition) = task.deletes.asScala.partition(EqualityKey.idsOf(_).nonEmpty)
    val values = byKey.iterator.map { file =>
      val position = keys.indexWhere { case (ids, _) => EqualityKey.idsOf(file).contains(ids) }
      position -> encodedKeys(file, keys(position)._2)
    }
    val positions =
      Some(byPosition.asJava).filterNot(_.isEmpty).map(loadPositionDeletes(_, task.file.location))
    Deletions(positions.filterNot(_.isEmpty).fold(Array.emptyByteArray)(vector), keys = values)
  }

  /** They are cached under a name of their own, because Iceberg's reader would expect its own form. */
  private def encodedKeys(file: DeleteFile, key: EqualityKey): Array[Byte] = {
    val uncached = new BaseDeleteLoader(partition.io.newInputFile(_: DeleteFile))
    val load: Supplier[Array[Byte]] =
      () => key.encode(uncached.loadEqualityDeletes(Seq(file).asJava, key.schema).asScala)
    val size = file.recordCount * DeleteLoader.BytesPerField * key.schema.idToName.size
    if (canCache(size)) getOrLoad(s"sluice ${key.schema} ${file.location}", load, size)
    else load.get()
  }

  private def vector(positions: PositionDeleteIndex): Array[Byte] =
    if (Releases.Iceberg.lineOf(IcebergBuild.version) == "1.7") {
      val (bitmap, bytes) = (new Roaring64NavigableMap, new ByteArrayOutputStream)
      positions.forEach(bitmap.addLong(_))
      bitmap.serializePortable(new DataOutputStream(bytes))
      DeleteLoader.VectorMagic ++ bytes.toByteArray
    } else {
      // A length comes before the vector, and a checksum after it.
      val framed = ByteBuffers.toByteArray(positions.serialize())
      framed.slice(4, framed.length - 4)
    }

  override protected def canCache(size: Long): Boolean = cache.exists(size < _.maxEntrySize)

  override protected def getOrLoad[V](key: String, load: Supplier[V], size: Long): V =
    cache.fold(load.get())(_.getOrLoad(partition.table.name, key, load, size))
}

private object DeleteLoader {
  private val VectorMagic = Array(0xd1, 0xd3, 0x39, 0x64).map(_.toByte)

  /** A guess for the cache. */
  private val BytesPerField = 48L
}
