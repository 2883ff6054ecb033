package dev.lockstep.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/**
 * A token or a JWT in a file that is replaced from time to time, for {@link
 * Lockstep.Builder#token(Supplier)}. It is read again at most once a second. While it is missing or
 * empty, the last token stays in use. Quotes around the token and a leading {@code Bearer} are
 * ignored.
 */
public final class TokenFile implements Supplier<String> {
  private static final int MAX_BYTES = 16 << 10;
  private static final Duration INTERVAL = Duration.ofSeconds(1);
  private static final CharMatcher WRAPPING = CharMatcher.whitespace().or(CharMatcher.anyOf("\"'"));
  private static final Pattern SCHEME = Pattern.compile("^Bearer\\s", Pattern.CASE_INSENSITIVE);

  private final Path file;
  private volatile String token;
  private final AtomicLong readAtNanos = new AtomicLong(System.nanoTime());

  private TokenFile(Path file, String token) {
    this.file = file;
    this.token = token;
  }

  /**
   * Reads it for the first time.
   *
   * @throws UncheckedIOException if it cannot be read, or is empty
   */
  public static TokenFile of(Path file) {
    try {
      return new TokenFile(file, read(file));
    } catch (IOException e) {
      throw new UncheckedIOException(
          "Cannot read the token in " + UserText.quote(file.toString()), e);
    }
  }

  @Override
  public String get() {
    long last = readAtNanos.get();
    long now = System.nanoTime();
    // A pipe gives its token once, and would block a second read.
    if (now - last >= INTERVAL.toNanos()
        && readAtNanos.compareAndSet(last, now)
        && Files.isRegularFile(file)) {
      try {
        token = read(file);
      } catch (IOException halfWritten) {
        // What was read before stays in use.
      }
    }
    return token;
  }

  private static String read(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      String text = WRAPPING.trimFrom(new String(in.readNBytes(MAX_BYTES), UTF_8));
      String token = WRAPPING.trimFrom(SCHEME.matcher(text).replaceFirst(""));
      if (token.isEmpty()) {
        throw new IOException("it is empty");
      }
      return token;
    }
  }
}
