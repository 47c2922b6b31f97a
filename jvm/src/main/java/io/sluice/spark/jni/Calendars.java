package io.sluice.spark.jni;

import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.TimeZone;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.catalyst.util.RebaseDateTime;

/** Spark's own calendar arithmetic, which the native library calls. Each works in place. */
final class Calendars {
  private Calendars() {}

  static void rebaseDays(long[] days, String unusedZone) {
    Arrays.setAll(days, i -> RebaseDateTime.rebaseJulianToGregorianDays((int) days[i]));
  }

  static void rebaseMicros(long[] micros, String writerZone) {
    String zone = writerZone != null ? writerZone : TimeZone.getDefault().getID();
    Arrays.setAll(micros, i -> RebaseDateTime.rebaseJulianToGregorianMicros(zone, micros[i]));
  }

  static void wallClockToInstant(long[] micros, String sessionZone) {
    ZoneId zone = DateTimeUtils.getZoneId(sessionZone);
    if (!zone.equals(ZoneOffset.UTC)) {
      Arrays.setAll(micros, i -> DateTimeUtils.convertTz(micros[i], zone, ZoneOffset.UTC));
    }
  }
}
