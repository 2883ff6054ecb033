package dev.lockstep.client.errors;

import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * The condition of an append did not hold. The outcome is {@link Outcome#UNKNOWN} if an earlier
 * attempt went unanswered, because that one may still arrive at a moment when it does hold.
 */
public final class ConditionFailedException extends WriteException {
  private static final long serialVersionUID = 1L;

  private final long endOffset;
  private final @Nullable Long keyOffset;

  public ConditionFailedException(
      Outcome outcome, String message, long endOffset, OptionalLong keyOffset) {
    super(Reason.CONDITION_FAILED, outcome, message);
    this.endOffset = endOffset;
    this.keyOffset = keyOffset.isPresent() ? keyOffset.getAsLong() : null;
  }

  /** The partition's end offset when the condition was judged. */
  public long endOffset() {
    return endOffset;
  }

  /** The offset of the key's latest record. Empty if it was absent, or the condition had no key. */
  public OptionalLong keyOffset() {
    return keyOffset == null ? OptionalLong.empty() : OptionalLong.of(keyOffset);
  }
}
