package io.sluice.spark.jni;

import org.apache.spark.unsafe.Platform;

/** The fields of the Arrow C Data Interface's {@code struct ArrowArray}, read by address. */
public final class ArrowArray {
  private ArrowArray() {}

  public static int length(long array) {
    return (int) Platform.getLong(null, array);
  }

  static int nullCount(long array) {
    return (int) Platform.getLong(null, array + 8);
  }

  static long offset(long array) {
    return Platform.getLong(null, array + 16);
  }

  /** The address of the pointer to buffer {@code index}. The later pointers follow it. */
  static long bufferSlot(long array, int index) {
    return Platform.getLong(null, array + 40) + 8L * index;
  }

  static long buffer(long array, int index) {
    return Platform.getLong(null, bufferSlot(array, index));
  }

  public static long child(long array, int index) {
    return Platform.getLong(null, Platform.getLong(null, array + 48) + 8L * index);
  }

  static long dictionary(long array) {
    return Platform.getLong(null, array + 56);
  }
}
