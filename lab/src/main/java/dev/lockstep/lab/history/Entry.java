package dev.lockstep.lab.history;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Longs;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A record as it was read.
 *
 * @param id that of its {@link Intent}, or {@link #GARBLED}
 */
public record Entry(long offset, long id, String key, boolean tombstone) {
  /** Its bytes are not those of any record that was sent. */
  public static final long GARBLED = -1;

  public static Entry of(
      long offset, byte @Nullable [] idHeader, byte @Nullable [] key, byte @Nullable [] value) {
    long id =
        idHeader != null && idHeader.length == Long.BYTES ? Longs.fromByteArray(idHeader) : GARBLED;
    String name = key == null ? "" : new String(key, UTF_8);
    boolean intact = value == null || Arrays.equals(value, Intent.valueOf(id, name));
    return new Entry(offset, intact ? id : GARBLED, name, value == null);
  }
}
