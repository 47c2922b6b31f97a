package io.sluice.spark.joins

import java.nio.ByteBuffer

import org.apache.spark.SparkContext
import org.apache.spark.sql.catalyst.expressions.{BloomFilterMightContain, Expression, XxHash64}
import org.apache.spark.sql.execution.{FilterExec, SparkPlan}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

import io.sluice.spark.jni.Json
import io.sluice.spark.plan.{Errors, JoinFilter, KeySupply, Parameter}
import io.sluice.spark.takeover.{NativeScanNode, Pipeline}

/** Lets a scan probe the bloom filters that Spark has planned above it. Spark's Filter still probes what is left. */
private[joins] object SparkBlooms {
  private val KeySeed = 42L

  def apply(plan: SparkPlan, conf: SQLConf): SparkPlan = plan.transformUp {
    case filter @ FilterExec(_, _) =>
      Pipeline.unapply(filter).fold[SparkPlan](filter) { pipeline =>
        val mayDrop = !Errors.needsEveryRow(_: Expression, conf.ansiEnabled)
        val early =
          if (pipeline.aliases.values.forall(mayDrop)) pipeline.conjuncts.takeWhile(mayDrop)
          else Nil
        val scan = pipeline.scan
        val probes = early.flatMap(probe(_, scan))
        if (probes.isEmpty) filter
        else
          filter.transformUp { case node if node eq scan.node => JoinFilters.added(scan, probes) }
      }
  }

  private def probe(conjunct: Expression, scan: NativeScanNode): Option[JoinFilter] =
    conjunct match {
      case BloomFilterMightContain(bloom, XxHash64(Seq(key), KeySeed)) =>
        val hasIntKeys = Seq(ByteType, ShortType, IntegerType, DateType).contains(key.dataType)
        for {
          subquery <- Parameter.subqueriesIn(bloom).find(_ eq bloom).flatMap(Parameter.idOf)
          attribute <- KeyFlows.sameValue(key)
          column <- scan.stored.find(_.exprId == attribute.exprId)
        } yield {
          val supply = (_: Option[Any]).collect { case bytes: Array[Byte] =>
            ByteBuffer.wrap(bytes)
          }
            .flatMap(keys(_, hasIntKeys, scan.node.session.sparkContext))
          new JoinFilter(column.name, None, "Spark's bloom filter", supply, Some(subquery))
        }
      case _ => None
    }

  /** None for a version that is not known, or more hashes than the native library takes. */
  private def keys(
      bloom: ByteBuffer,
      hasIntKeys: Boolean,
      context: SparkContext): Option[KeySupply] = {
    val (version, hashes) = (bloom.getInt(), bloom.getInt())
    if (version > 2 || hashes > 255) None
    else {
      val seed = if (version == 2) bloom.getInt() else 0
      // A bloom filter does not tell its least and greatest key.
      val cells = Array.fill(bloom.getInt())(bloom.getLong()) ++ Array(Long.MinValue, Long.MaxValue)
      val form = Json.obj(
        "isV2" -> (version == 2),
        "hashes" -> hashes,
        "seed" -> seed,
        "hasIntKeys" -> hasIntKeys)
      Some(new SentKeys(context.broadcast(cells), Some(form)))
    }
  }
}
