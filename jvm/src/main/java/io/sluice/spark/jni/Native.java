package io.sluice.spark.jni;

import org.apache.spark.TaskContext;

/**
 * The exports of the native library. Messages are JSON in UTF-8.
 *
 * <p>Only {@code NativeOperator} may use a handle: it keeps one from being shared or used once closed.
 */
public final class Native {
  private Native() {}

  /** Each batch is checked against {@code layout}, which is how its vectors will read it. */
  public static native long create(byte[] request, byte[] layout, int logLevel)
      throws NativeFailure;

  /** Gives the native client its root certificates, in PEM. */
  public static native void trust(byte[] roots) throws NativeFailure;

  /** For the splits that follow. False if there is no memory for the keys, and so no filter. */
  public static native boolean addJoinFilter(long handle, byte[] column, byte[] header, long[] words)
      throws NativeFailure;

  /** For each join filter, the rows that it has dropped since the last call. */
  public static native void takeJoinDrops(long handle, long[] rows) throws NativeFailure;

  /** {@code file} is a HadoopFile, or null for a local split. {@code keys} is a FileKeys or null. */
  public static native void queueSplit(long handle, byte[] split, Object file, Object keys)
      throws NativeFailure;

  public static native void openNextSplit(long handle) throws NativeFailure;

  /** Applies a deletion vector to the split that has just been opened. */
  public static native void selectRows(long handle, byte[] vector, boolean keepsMarked)
      throws NativeFailure;

  /** After that, deletes the rows in which one of the split's equality keys has any of these values. */
  public static native void deleteKeys(long handle, int key, byte[] literals) throws NativeFailure;

  /** The address of an ArrowArray that is valid until the next call or close, or 0 at the end. */
  public static native long nextBatch(long handle) throws NativeFailure;

  /** The handle of a partial aggregate, whose batches are Spark's buffers. */
  public static native long createAggregate(byte[] request, byte[] layout, int taskSlots)
      throws NativeFailure;

  public static native void setParameters(long aggregate, byte[] literals) throws NativeFailure;

  /** As {@link #nextBatch}, but the batch has only the rows that the aggregate declines. */
  public static native long feed(long scan, long aggregate) throws NativeFailure;

  public static native void addEvaluated(
      long aggregate, long[] words, byte[] nulls, int cellCount, byte[] bytes, int byteCount)
      throws NativeFailure;

  public static native void endInput(long aggregate) throws NativeFailure;

  /** The current batch, which the scan then no longer frees, or 0 if there is none. */
  public static native long takeBatch(long handle) throws NativeFailure;

  static native void freeBatch(long batch) throws NativeFailure;

  public static native String inferSchema(long handle, byte[] split, Object file, Object keys)
      throws NativeFailure;

  /** One label per line, in the order of {@link #readMetrics}. */
  public static native String metricLabels() throws NativeFailure;

  public static native void readMetrics(long handle, long[] values) throws NativeFailure;

  public static native void close(long handle) throws NativeFailure;

  /** The most native memory that was in use at once since the last call. */
  public static native long takePeakBytes();

  /** The open scans, the bytes that they have reserved, and the bytes that are allocated. */
  public static native void readUsage(long[] values) throws NativeFailure;

  /** The native library asks this while it waits for storage or for memory. */
  static boolean isTaskKilled() {
    TaskContext task = TaskContext.get();
    return task != null && task.isInterrupted();
  }
}
