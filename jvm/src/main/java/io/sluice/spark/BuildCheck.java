package io.sluice.spark;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Properties;

/** Turns a jar on the wrong Spark or Scala into advice, before it can become a linkage error. */
final class BuildCheck {
  private static final Properties BUILD = new Properties();

  static {
    try (InputStream in = BuildCheck.class.getResourceAsStream("build.properties")) {
      BUILD.load(in);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private BuildCheck() {}

  static void require() {
    String spark = org.apache.spark.package$.MODULE$.SPARK_VERSION();
    String scalaVersion = scala.util.Properties.versionNumberString();
    String needed = line(spark) + "_" + line(scalaVersion);
    if (needed.equals(BUILD.getProperty("build"))) {
      return;
    }
    String builds = BUILD.getProperty("builds");
    String remedy =
        Arrays.asList(builds.split(",")).contains(needed)
            ? "Use " + jar(needed) + " instead."
            : "This release has jars only for " + builds.replace(",", ", ") + ".";
    throw new IllegalStateException(
        String.format(
            "%s does not fit Spark %s on Scala %s. %s",
            jar(BUILD.getProperty("build")), spark, scalaVersion, remedy));
  }

  private static String line(String version) {
    return version.replaceFirst("^(\\d+\\.\\d+).*", "$1");
  }

  private static String jar(String build) {
    return "sluice-spark-" + build + "-" + BUILD.getProperty("version") + ".jar";
  }
}
