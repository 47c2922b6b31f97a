package io.sluice.spark.jni;

import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.zone.ZoneRules;
import java.util.Arrays;
import java.util.Calendar;
import java.util.GregorianCalendar;
import java.util.LongSummaryStatistics;
import java.util.SimpleTimeZone;
import java.util.TimeZone;
import java.util.concurrent.TimeUnit;
import java.util.function.LongUnaryOperator;
import java.util.stream.LongStream;
import org.apache.hadoop.hive.ql.exec.vector.DateColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.TimestampColumnVector;
import org.apache.orc.impl.SerializationUtils;

/**
 * The native library's {@code OrcAdjustment}s, by ORC's own arithmetic and the JVM's zones. Each works
 * in place. A writer without a zone had the JVM's.
 */
final class OrcTimes {
  /** The writer's rules for a zone may have been older or newer than ours. */
  private static final long RULE_CHANGE_MILLIS = TimeUnit.HOURS.toMillis(2);

  /** A zone that this JDK lacks is read as GMT, although its offset may have moved by a day. */
  private static final long UNKNOWN_ZONE_MILLIS = TimeUnit.DAYS.toMillis(2);

  private OrcTimes() {}

  static void epoch(long[] answer, String writerZone, boolean readsInUtc) {
    Calendar start = new GregorianCalendar(writer(writerZone));
    start.clear();
    start.set(2015, Calendar.JANUARY, 1);
    answer[0] = start.getTimeInMillis() / 1000;
    answer[1] = writer(writerZone).hasSameRules(reader(readsInUtc)) ? 1 : 0;
  }

  static void betweenZones(long[] micros, String writerZone, boolean readsInUtc) {
    TimeZone writer = writer(writerZone);
    TimeZone reader = reader(readsInUtc);
    move(
        micros, millis -> millis + SerializationUtils.convertBetweenTimezones(writer, reader, millis));
  }

  static void fromWallClock(long[] micros, String unusedZone, boolean readsInUtc) {
    TimeZone reader = reader(readsInUtc);
    move(micros, millis -> SerializationUtils.convertFromUtc(reader, millis));
  }

  static void fromSeconds(long[] values, String unusedZone, boolean readsInUtc) {
    TimeZone reader = reader(readsInUtc);
    for (int i = 0; i < values.length; i++) {
      values[i] = micros(SerializationUtils.convertFromUtc(reader, values[i] * 1000), 0);
    }
  }

  static void fromDoubles(long[] values, String unusedZone, boolean readsInUtc) {
    TimeZone reader = reader(readsInUtc);
    for (int i = 0; i < values.length; i++) {
      double exact =
          1000 * SerializationUtils.convertFromUtc(reader, Double.longBitsToDouble(values[i]));
      long millis = Math.round(exact);
      boolean fits = Math.abs(exact) <= Long.MAX_VALUE && millis < 0 == exact < 0;
      int nanos = (int) Math.floorMod(millis, 1000L) * 1_000_000;
      values[i] = fits ? micros(millis, nanos) : Long.MIN_VALUE;
    }
  }

  static void toPrinted(long[] seconds, String unusedZone, boolean readsInUtc) {
    ZoneRules rules = reader(readsInUtc).toZoneId().getRules();
    for (int i = 0; i < seconds.length; i++) {
      seconds[i] += rules.getOffset(Instant.ofEpochSecond(seconds[i])).getTotalSeconds();
    }
  }

  static void fromParsed(long[] micros, String unusedZone, boolean readsInUtc) {
    ZoneRules rules = reader(readsInUtc).toZoneId().getRules();
    for (int i = 0; i < micros.length; i++) {
      long seconds = Math.floorDiv(micros[i], 1_000_000L);
      // Where the clocks change, this is the offset before, as in any parsed time.
      ZoneOffset offset = rules.getOffset(LocalDateTime.ofEpochSecond(seconds, 0, ZoneOffset.UTC));
      micros[i] -= offset.getTotalSeconds() * 1_000_000L;
    }
  }

  /** As Spark takes them from a {@code java.sql.Timestamp}, which it may overflow. */
  static long micros(long millis, int nanos) {
    return Math.multiplyExact(Math.floorDiv(millis, 1000L), 1_000_000L) + nanos / 1000;
  }

  static void toDays(long[] values, String unusedZone, boolean readsInUtc) {
    ZoneId reader = reader(readsInUtc).toZoneId();
    for (int i = 0; i < values.length; i++) {
      // ORC rounds the milliseconds to seconds towards zero.
      Instant time = Instant.ofEpochSecond(Math.floorDiv(values[i], 1000L) / 1000);
      values[i] = time.atZone(reader).toLocalDate().toEpochDay();
    }
  }

  static void bounds(long[] micros, String writerZone, boolean readsInUtc) {
    TimeZone reader = reader(readsInUtc);
    long margin = marginMillis(writerZone, reader);
    micros[0] -= 1000 * (offsetsNear(micros[0], reader).getMax() + margin);
    micros[1] -= 1000 * (offsetsNear(micros[1], reader).getMin() - margin);
  }

  static void hybridDays(long[] days, String unusedZone, boolean unusedUtc) {
    DateColumnVector vector = new DateColumnVector(days.length);
    vector.changeCalendar(true, false);
    vector.vector = days;
    vector.changeCalendar(false, true);
  }

  static void hybridMicros(long[] micros, String unusedZone, boolean readsInUtc) {
    TimestampColumnVector vector = new TimestampColumnVector(micros.length);
    vector.setIsUTC(readsInUtc);
    vector.changeCalendar(true, false);
    Arrays.setAll(vector.time, i -> Math.floorDiv(micros[i], 1000L));
    Arrays.setAll(vector.nanos, i -> (int) Math.floorMod(micros[i], 1_000_000L) * 1000);
    vector.changeCalendar(false, true);
    Arrays.setAll(
        micros, i -> Math.floorDiv(vector.time[i], 1000L) * 1_000_000 + vector.nanos[i] / 1000);
  }

  private static void move(long[] micros, LongUnaryOperator ofMillis) {
    for (int i = 0; i < micros.length; i++) {
      long millis = Math.floorDiv(micros[i], 1000L);
      micros[i] += 1000 * (ofMillis.applyAsLong(millis) - millis);
    }
  }

  private static LongSummaryStatistics offsetsNear(long micros, TimeZone zone) {
    return LongStream.rangeClosed(-2, 2)
        .map(days -> zone.getOffset(micros / 1000 + TimeUnit.DAYS.toMillis(days)))
        .summaryStatistics();
  }

  private static long marginMillis(String writerZone, TimeZone reader) {
    TimeZone writer = writer(writerZone);
    if (writerZone != null && !writer.getID().equals(writerZone)) {
      return UNKNOWN_ZONE_MILLIS;
    }
    return isFixed(writer) && isFixed(reader) ? 0 : RULE_CHANGE_MILLIS;
  }

  private static boolean isFixed(TimeZone zone) {
    return zone.hasSameRules(new SimpleTimeZone(zone.getRawOffset(), "fixed"));
  }

  private static TimeZone writer(String zone) {
    return zone == null ? TimeZone.getDefault() : TimeZone.getTimeZone(zone);
  }

  private static TimeZone reader(boolean readsInUtc) {
    return readsInUtc ? TimeZone.getTimeZone("UTC") : TimeZone.getDefault();
  }
}
