package dev.lockstep.client.consumer;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.UserText;
import java.util.Base64;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * A consumer's place in one partition, to store and to resume from. Beside the offset it holds what
 * the cluster needs to tell the reader of a delete that it has missed.
 */
public final class Bookmark {
  private final Position position;
  private final TopicPartition partition;

  Bookmark(Position position) {
    this.position = position;
    this.partition = new TopicPartition(position.getTopic(), position.getPartition());
  }

  /**
   * Reads what {@link #toString} wrote.
   *
   * @throws IllegalArgumentException if the text is not a bookmark
   */
  public static Bookmark parse(String text) {
    String error = UserText.quote(text) + " is not a bookmark.";
    Position position;
    try {
      position = Position.parseFrom(Base64.getUrlDecoder().decode(text));
    } catch (InvalidProtocolBufferException | IllegalArgumentException e) {
      throw new IllegalArgumentException(error, e);
    }
    if (position.getTopicId().isEmpty() || position.getOffset() < 0) {
      throw new IllegalArgumentException(error);
    }
    return new Bookmark(position);
  }

  public TopicPartition partition() {
    return partition;
  }

  /** The next offset to read. Empty for the earliest record, wherever that will be. */
  public OptionalLong offset() {
    return position.hasOffset() ? OptionalLong.of(position.getOffset()) : OptionalLong.empty();
  }

  /** An earlier place of the same read, to leave records that were polled for the next reader. */
  public Bookmark backTo(long offset) {
    checkArgument(
        offset >= 0 && offset <= position.getOffset(),
        "The offset must be from 0 to %s, but got %s.",
        position.getOffset(),
        offset);
    return new Bookmark(position.toBuilder().setOffset(offset).build());
  }

  Position position() {
    return position;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Bookmark that && position.equals(that.position);
  }

  @Override
  public int hashCode() {
    return position.hashCode();
  }

  /** The form to store: letters, digits, {@code -} and {@code _}. */
  @Override
  public String toString() {
    return Base64.getUrlEncoder().withoutPadding().encodeToString(position.toByteArray());
  }
}
