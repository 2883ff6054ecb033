package dev.lockstep.client.consumer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.net.InetAddresses;
import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.FetchOffsetsResponse;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.Credentials;
import dev.lockstep.wire.Limits;
import io.grpc.Server;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The coordinator is scripted, since a real node would need thousands of partitions. */
class OffsetFetchTest {
  private static final String TOPIC = "t".repeat(Limits.MAX_TOPIC_NAME_LENGTH);
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  /** Together they do not fit a message. */
  private static final int OFFSETS = 18_000;

  private static final int PER_PAGE = 6000;

  /** Each partition's offset is 100 more than its number. */
  private static final class Coordinator extends GroupsGrpc.GroupsImplBase {
    @Override
    public void fetchOffsets(
        FetchOffsetsRequest request, StreamObserver<FetchOffsetsResponse> caller) {
      int first = request.getPageToken().isEmpty() ? 0 : Integer.parseInt(request.getPageToken());
      int end = request.hasPageToken() ? first + PER_PAGE : OFFSETS;
      var page = FetchOffsetsResponse.newBuilder().setNextPageToken(end < OFFSETS ? "" + end : "");
      for (int partition = first; partition < end; partition++) {
        page.addOffsetsBuilder().setPosition(at(assigned(partition), partition + 100));
      }
      caller.onNext(page.build());
      caller.onCompleted();
    }
  }

  @Test
  void aMemberFindsItsOffsetsOnWhicheverPageTheyAre() throws IOException {
    Server server =
        NettyServerBuilder.forAddress(
                new InetSocketAddress(InetAddresses.forString("127.0.0.1"), 0))
            .addService(new Coordinator())
            .build()
            .start();
    var cluster =
        new ClusterClient(List.of("127.0.0.1:" + server.getPort()), PATIENCE, Credentials.NONE);
    try {
      List<AssignedPartition> waiting =
          Stream.of(0, PER_PAGE, OFFSETS - 1, OFFSETS).map(OffsetFetchTest::assigned).toList();
      var fetch = new OffsetFetch(cluster, "billing");

      Map<AssignedPartition, Position> found =
          await()
              .atMost(PATIENCE)
              .pollInSameThread()
              .until(() -> fetch.advance(waiting), some -> !some.isEmpty());

      assertThat(found)
          .containsExactly(
              Map.entry(waiting.get(0), at(waiting.get(0), 100)),
              Map.entry(waiting.get(1), at(waiting.get(1), PER_PAGE + 100)),
              Map.entry(waiting.get(2), at(waiting.get(2), OFFSETS + 99)),
              Map.entry(waiting.get(3), waiting.get(3).beginning()));
    } finally {
      cluster.close();
      server.shutdownNow();
    }
  }

  private static AssignedPartition assigned(int partition) {
    return new AssignedPartition(
        Grant.newBuilder().setTopic(TOPIC).setTopicId("id").setPartition(partition).build(), "m");
  }

  private static Position at(AssignedPartition partition, long offset) {
    return partition.beginning().toBuilder().setOffset(offset).build();
  }
}
