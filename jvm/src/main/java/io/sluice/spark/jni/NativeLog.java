package io.sluice.spark.jni;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Where the native library's events enter Spark's log. Levels run from 1, error, to 5, trace. */
public final class NativeLog {
  private static final Logger LOG = LoggerFactory.getLogger("io.sluice.native");

  private NativeLog() {}

  /** The finest level that is worth sending. */
  public static int level() {
    return LOG.isTraceEnabled() ? 5 : LOG.isDebugEnabled() ? 4 : LOG.isInfoEnabled() ? 3 : 2;
  }

  static void log(int level, String message) {
    switch (level) {
      case 1:
        LOG.error(message);
        break;
      case 2:
        LOG.warn(message);
        break;
      case 3:
        LOG.info(message);
        break;
      case 4:
        LOG.debug(message);
        break;
      default:
        LOG.trace(message);
    }
  }
}
