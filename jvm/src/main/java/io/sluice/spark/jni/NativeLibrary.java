package io.sluice.spark.jni;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.util.Locale;
import org.apache.spark.SparkEnv;

/** Loads the native library from the jar, when it is first needed. */
public final class NativeLibrary {
  private static final String DIRECTORY_KEY = "spark.sluice.libraryDir";

  private static boolean loaded;

  private NativeLibrary() {}

  public static synchronized void load() throws IOException {
    if (loaded) {
      return;
    }
    String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
    platform = platform.toLowerCase(Locale.ROOT).replace(" ", "");
    String name = System.mapLibraryName("sluice");
    try (InputStream library = NativeLibrary.class.getResourceAsStream(platform + "/" + name)) {
      if (library == null) {
        throw new FileNotFoundException(
            "this jar has none for " + platform + ". Build the jar on that platform");
      }
      loadCopy(library, name);
    }
    loaded = true;
  }

  /** A file of its own, because the JVM lets only one class loader load a given path. */
  private static void loadCopy(InputStream library, String name) throws IOException {
    String temporary = System.getProperty("java.io.tmpdir");
    SparkEnv spark = SparkEnv.get();
    Path directory = Paths.get(spark == null ? temporary : spark.conf().get(DIRECTORY_KEY, temporary));
    try {
      Path copy = Files.createTempFile(directory, "sluice-", "-" + name);
      try {
        Files.copy(library, copy, StandardCopyOption.REPLACE_EXISTING);
        System.load(copy.toAbsolutePath().toString());
      } finally {
        Files.delete(copy);
      }
    } catch (IOException | UnsatisfiedLinkError failure) {
      String remedy = "If %s is not writable or is mounted noexec, set %s to another directory";
      throw new IOException(failure + ". " + String.format(remedy, directory, DIRECTORY_KEY), failure);
    }
  }
}
