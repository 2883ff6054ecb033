package dev.lockstep.lab.history;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Longs;
import dev.lockstep.api.v1.Record;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A record as it was read.
 *
 * @param id that of its {@link Invocation}, or {@link #GARBLED}
 */
public record ReadRecord(long offset, long id, String key, boolean tombstone) {
  /** Its bytes are not those of any record that was sent. */
  public static final long GARBLED = -1;

  public static ReadRecord of(long offset, Record record) {
    return of(
        offset,
        record.getHeadersCount() > 0 ? record.getHeaders(0).getValue().toByteArray() : null,
        record.getKey().toByteArray(),
        record.hasValue() ? record.getValue().toByteArray() : null);
  }

  public static ReadRecord of(
      long offset, byte @Nullable [] idHeader, byte @Nullable [] key, byte @Nullable [] value) {
    long id =
        idHeader != null && idHeader.length == Long.BYTES ? Longs.fromByteArray(idHeader) : GARBLED;
    String name = key == null ? "" : new String(key, UTF_8);
    boolean intact = value == null || Arrays.equals(value, Invocation.valueOf(id, name));
    return new ReadRecord(offset, intact ? id : GARBLED, name, value == null);
  }
}
