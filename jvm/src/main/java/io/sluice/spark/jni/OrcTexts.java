package io.sluice.spark.jni;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.TimeZone;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.orc.impl.DateUtils;
import org.apache.orc.impl.SerializationUtils;

/** The native library's {@code Routine}s, for one batch. Dates and times are in the hybrid calendar. */
final class OrcTexts {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final TimeZone zone = TimeZone.getDefault();
  private final ZoneId zoneId = ZoneId.systemDefault();
  private final DateTimeFormatter format = DateUtils.getTimeFormat(false, false).withZone(zoneId);

  private OrcTexts() {}

  static byte[] rewrite(byte[] question) throws IOException {
    JsonNode asked = JSON.readTree(question);
    String routine = asked.get("routine").textValue();
    OrcTexts texts = new OrcTexts();
    List<String> answers = new ArrayList<>();
    for (JsonNode text : asked.get("texts")) {
      try {
        answers.add(Objects.toString(texts.answer(routine, text.textValue()), null));
      } catch (NumberFormatException | DateTimeParseException notOfTheType) {
        answers.add(null);
      }
    }
    return JSON.writeValueAsBytes(answers);
  }

  private Object answer(String routine, String text) {
    switch (routine) {
      case "ParseLong":
        return Long.parseLong(text);
      case "ParseDouble":
        return Double.parseDouble(text);
      case "ParseDecimal":
        return HiveDecimal.create(text);
      case "ParseDate":
        return DateUtils.parseDate(text, false);
      case "ParseTimestamp":
        Instant parsed = Instant.from(format.parse(text));
        return micros(parsed.toEpochMilli(), parsed.getNano());
      case "PrintDouble":
        return text.equals("NaN") ? null : Double.valueOf(text);
      case "PrintDate":
        return DateUtils.printDate(Integer.parseInt(text), false);
      case "PrintTimestamp":
        return instant(text).atZone(zoneId).format(format);
      case "DoubleToTimestamp":
        return ofDouble(1000 * SerializationUtils.convertFromUtc(zone, Double.parseDouble(text)));
      case "DecimalToTimestamp":
        return ofDecimal(text);
      default:
        throw new IllegalStateException("No routine is called " + routine);
    }
  }

  private static Long ofDouble(double exactMillis) {
    long millis = Math.round(exactMillis);
    boolean fits = Math.abs(exactMillis) <= Long.MAX_VALUE && millis < 0 == exactMillis < 0;
    return fits ? micros(millis, (int) Math.floorMod(millis, 1000L) * 1_000_000) : null;
  }

  private Long ofDecimal(String seconds) {
    long whole = new BigDecimal(seconds).longValue();
    if (whole < Instant.MIN.getEpochSecond() || whole > Instant.MAX.getEpochSecond()) {
      return null;
    }
    Instant time = instant(seconds);
    return micros(SerializationUtils.convertFromUtc(zone, time.toEpochMilli()), time.getNano());
  }

  private static Instant instant(String seconds) {
    BigDecimal exact = new BigDecimal(seconds);
    long nanos = exact.remainder(BigDecimal.ONE).movePointRight(9).longValue();
    return Instant.ofEpochSecond(exact.longValue(), nanos);
  }

  /** As Spark takes them from a {@code java.sql.Timestamp}, which it may overflow. */
  private static Long micros(long millis, int nanos) {
    return Math.multiplyExact(Math.floorDiv(millis, 1000L), 1_000_000L) + nanos / 1000;
  }
}
