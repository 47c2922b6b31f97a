package io.sluice.spark.jni;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Locale;

/** Loads the native library from the jar, when it is first needed. */
public final class NativeLibrary {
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
        throw new FileNotFoundException("this jar has no native library for " + platform);
      }
      // A file of its own, because the JVM lets only one class loader load a given path.
      Path copy = Files.createTempFile("sluice-", "-" + name);
      try {
        Files.copy(library, copy, StandardCopyOption.REPLACE_EXISTING);
        System.load(copy.toAbsolutePath().toString());
      } finally {
        Files.delete(copy);
      }
    }
    loaded = true;
  }
}
