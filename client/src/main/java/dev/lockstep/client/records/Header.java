package dev.lockstep.client.records;

import dev.lockstep.wire.UserText;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A named value that is stored with a record. Headers keep their order, and a name may repeat.
 *
 * @param value null is absent, which differs from empty; the array is not copied
 */
@SuppressWarnings("ArrayRecordComponent") // equals and hashCode look at the content.
public record Header(String key, byte @Nullable [] value) {
  public Header {
    Objects.requireNonNull(key, "A header needs a key.");
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Header that && key.equals(that.key) && Arrays.equals(value, that.value);
  }

  @Override
  public int hashCode() {
    return 31 * key.hashCode() + Arrays.hashCode(value);
  }

  @Override
  public String toString() {
    return UserText.quote(key) + (value == null ? ": absent" : ": " + value.length + " bytes");
  }
}
