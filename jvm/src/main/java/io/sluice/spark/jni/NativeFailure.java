package io.sluice.spark.jni;

/** Any error or panic of the native library. Its message is JSON, which SparkErrors translates. */
public final class NativeFailure extends Exception {
  private static final long serialVersionUID = 1L;

  public NativeFailure(String json) {
    super(json);
  }
}
