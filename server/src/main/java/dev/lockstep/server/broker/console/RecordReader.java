package dev.lockstep.server.broker.console;

import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.GetOffsetResponse;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.Position;
import dev.lockstep.server.broker.Charged;
import dev.lockstep.server.broker.Fetch;
import dev.lockstep.server.broker.FetchApi;
import dev.lockstep.server.broker.Page;
import dev.lockstep.server.broker.ReadOptions;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.security.Session;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Reads partitions for one caller, wherever their leaders are. */
record RecordReader(FetchApi fetch, Session session, Relay.Factory relays, Isolation isolation) {
  static Position positionOf(Partition partition, long offset) {
    return Position.newBuilder()
        .setTopic(partition.topic().getName())
        .setTopicId(partition.topic().getId())
        .setPartition(partition.number())
        .setOffset(offset)
        .build();
  }

  /**
   * The page counts against the caller's quota while {@code use} has it, and must not outlive that.
   */
  <R> CompletableFuture<R> read(
      Partition partition, long offset, int maxBytes, Function<Page, R> use) {
    Position position = positionOf(partition, offset);
    Relay<FetchResponse> relay =
        relays.of(
            session,
            FetchRequest.newBuilder()
                .setPosition(position)
                .setMaxBytes(maxBytes)
                .setIsolation(isolation)
                .build());
    var options = new ReadOptions(maxBytes, /* encoded= */ false, isolation);
    return fetch
        .read(
            session,
            new Fetch(position, options, /* maxWaitMs= */ 0, /* replica= */ "", /* cutId= */ ""),
            target -> relay.to(target).thenApply(Page::of))
        .thenApplyAsync(page -> released(page, use), session.quota().threads());
  }

  static <T, R> R released(Charged<T> answer, Function<T, R> use) {
    try {
      return use.apply(answer.value());
    } finally {
      answer.release().run();
    }
  }

  CompletableFuture<Long> offset(Partition partition, GetOffsetRequest.Builder wanted) {
    GetOffsetRequest request =
        wanted
            .setTopic(partition.topic().getName())
            .setTopicId(partition.topic().getId())
            .setPartition(partition.number())
            .setIsolation(isolation)
            .build();
    return fetch
        .offset(session, request, relays.of(session, request))
        .thenApply(GetOffsetResponse::getOffset);
  }
}
