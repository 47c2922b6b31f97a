package io.sluice.spark.v1

import org.apache.spark.util.AccumulatorV2

/** The greatest of the values that are added. */
private final class PeakAccumulator(private var peak: Long = 0)
    extends AccumulatorV2[java.lang.Long, java.lang.Long] {
  override def isZero: Boolean = peak == 0
  override def copy(): PeakAccumulator = new PeakAccumulator(peak)
  override def reset(): Unit = peak = 0
  override def add(value: java.lang.Long): Unit = peak = peak.max(value)
  override def merge(other: AccumulatorV2[java.lang.Long, java.lang.Long]): Unit = add(other.value)
  override def value: java.lang.Long = peak
}
