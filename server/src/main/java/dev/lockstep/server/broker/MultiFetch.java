package dev.lockstep.server.broker;

import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.Position;
import dev.lockstep.wire.ApiException;
import java.util.List;
import java.util.Optional;

/**
 * One read of several partitions, which waits until they have enough between them.
 *
 * @param maxBytes for all partitions together. The first batch is given even if it is larger.
 * @param rack the reader's, whose replicas it would rather read; may be empty
 */
public record MultiFetch(
    List<Part> parts, Isolation isolation, int minBytes, int maxBytes, int maxWaitMs, String rack) {
  public record Part(Position position, int maxBytes) {}

  /** What is known of one part. */
  public sealed interface Result {}

  public record Refused(ApiException error) implements Result {}

  /**
   * Records, and where the log stands.
   *
   * @param page as stored, in either encoding
   * @param term of the partition's leader
   * @param preferredReplica a node in the reader's rack, to be read in place of this one. The page
   *     is then empty.
   */
  public record Read(
      Page page,
      long highWatermark,
      long lastStableOffset,
      long term,
      Optional<String> preferredReplica)
      implements Result {}
}
