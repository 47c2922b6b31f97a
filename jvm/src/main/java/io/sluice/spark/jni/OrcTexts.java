package io.sluice.spark.jni;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.TimeZone;
import java.util.function.Supplier;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.orc.impl.DateUtils;
import org.apache.orc.impl.SerializationUtils;

/** The native library's {@code Routine}s, for one batch. Dates and times are in the hybrid calendar. */
final class OrcTexts {
  private final TimeZone zone = TimeZone.getDefault();
  private final ZoneId zoneId = ZoneId.systemDefault();
  private final DateTimeFormatter format = DateUtils.getTimeFormat(false, false).withZone(zoneId);
  private final ByteBuffer question;

  private OrcTexts(byte[] question) {
    this.question = ByteBuffer.wrap(question);
  }

  /** In the layouts of the native library's {@code Calendars::rewrite}. */
  static byte[] rewrite(String routine, int count, byte[] question) {
    Supplier<byte[]> next = new OrcTexts(question).routine(routine);
    byte[][] answers = new byte[count][];
    int bytes = Integer.BYTES * count;
    for (int i = 0; i < count; i++) {
      try {
        answers[i] = next.get();
      } catch (NumberFormatException | DateTimeParseException notOfTheType) {
        answers[i] = null;
      }
      bytes = Math.addExact(bytes, answers[i] == null ? 0 : answers[i].length);
    }
    ByteBuffer reply = ByteBuffer.allocate(bytes);
    for (byte[] answer : answers) {
      if (answer == null) {
        reply.putInt(-1);
      } else {
        reply.putInt(answer.length).put(answer);
      }
    }
    return reply.array();
  }

  private Supplier<byte[]> routine(String name) {
    switch (name) {
      case "ParseLong":
        return () -> text(Long.parseLong(nextText()));
      case "ParseDouble":
        return () -> text(Double.parseDouble(nextText()));
      case "ParseDecimal":
        return () -> text(HiveDecimal.create(nextText()));
      case "ParseDate":
        return () -> number(DateUtils.parseDate(nextText(), false));
      case "ParseTimestamp":
        return () -> {
          Instant parsed = Instant.from(format.parse(nextText()));
          return number(OrcTimes.micros(parsed.toEpochMilli(), parsed.getNano()));
        };
      case "DecimalToTimestamp":
        return () -> number(ofDecimal(new BigDecimal(nextText())));
      case "PrintDouble":
        return () -> {
          double value = question.getDouble();
          return Double.isNaN(value) ? null : text(Double.toString(value));
        };
      case "PrintDate":
        return () -> text(DateUtils.printDate((int) question.getLong(), false));
      case "PrintTimestamp":
        return () -> {
          Instant time = Instant.ofEpochSecond(question.getLong(), question.getLong());
          return text(time.atZone(zoneId).format(format));
        };
      default:
        throw new IllegalStateException("No routine is called " + name);
    }
  }

  private String nextText() {
    byte[] bytes = new byte[question.getInt()];
    question.get(bytes);
    return new String(bytes, StandardCharsets.UTF_8);
  }

  private static byte[] text(Object value) {
    return value == null ? null : value.toString().getBytes(StandardCharsets.UTF_8);
  }

  private static byte[] number(Number value) {
    return value == null ? null : ByteBuffer.allocate(Long.BYTES).putLong(value.longValue()).array();
  }

  private Long ofDecimal(BigDecimal seconds) {
    long whole = seconds.longValue();
    if (whole < Instant.MIN.getEpochSecond() || whole > Instant.MAX.getEpochSecond()) {
      return null;
    }
    long nanos = seconds.subtract(new BigDecimal(seconds.toBigInteger())).movePointRight(9).longValue();
    Instant time = Instant.ofEpochSecond(whole, nanos);
    long millis = SerializationUtils.convertFromUtc(zone, time.toEpochMilli());
    return OrcTimes.micros(millis, time.getNano());
  }
}
