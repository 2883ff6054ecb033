package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static dev.lockstep.api.v1.Reason.REASON_UNSPECIFIED;

import com.google.common.collect.Iterables;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceStreamRequest;
import dev.lockstep.api.v1.ProduceStreamResponse;
import dev.lockstep.api.v1.Record;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.GrpcErrors;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The items and the bytes of one message of a {@code ProduceStream}. */
final class StreamMessageLimit implements Limit {
  private static final int ITEMS = Limits.MAX_ITEMS_PER_STREAM_MESSAGE;
  private static final int BYTES = Limits.MAX_GRPC_MESSAGE_BYTES;

  private final LimitCluster cluster;
  private final Map<Long, Record> written = new TreeMap<>();
  private Position partition = Position.getDefaultInstance();

  StreamMessageLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partition = Topics.partition(cluster.topics.create("stream"), 0);
  }

  @Override
  public void write(int round) {
    ProduceStreamRequest message =
        Sizes.fit(
            BYTES, padding -> messageOf(ITEMS, padding), ProduceStreamRequest::getSerializedSize);
    for (ProduceStreamResponse.Result result : cluster.grpc.retried(() -> send(message))) {
      written.put(
          result.getResponse().getBaseOffset(),
          message.getItems((int) result.getId()).getRequest().getRecords(0));
    }
  }

  @Override
  public void exceed() {
    cluster.grpc.expectRefusal(() -> send(messageOf(ITEMS + 1, 0)), REASON_TOO_LARGE, ITEMS);
    ProduceRequest huge = Topics.writeTo(partition).addRecords(Sizes.recordWith(2 * BYTES)).build();
    cluster.grpc.expectRefusal(
        LogGrpc.getProduceMethod(), huge, REASON_UNSPECIFIED, "RESOURCE_EXHAUSTED");
  }

  @Override
  public void verify() {
    Checks.expectCount(written.size(), (long) ROUNDS * ITEMS, "different offsets");
    // A round's items are stored in a row.
    for (var round : Iterables.partition(written.entrySet(), ITEMS)) {
      cluster.topics.expectStored(
          partition, round.get(0).getKey(), round.stream().map(Map.Entry::getValue).toList());
    }
  }

  private ProduceStreamRequest messageOf(int items, int padding) {
    ProduceStreamRequest.Builder message = ProduceStreamRequest.newBuilder();
    for (int id = 0; id < items; id++) {
      Record record = Sizes.recordWith(id == 0 ? padding : BYTES / ITEMS - 64);
      message.addItemsBuilder().setId(id).setRequest(Topics.writeTo(partition).addRecords(record));
    }
    return message.build();
  }

  /** Throws the error of the stream, or of its first item that fails. */
  private List<ProduceStreamResponse.Result> send(ProduceStreamRequest message) {
    String leader = cluster.topics.describe(partition.getTopic()).get(0).getLeader();
    var responses = new Responses<ProduceStreamResponse>();
    var stream =
        LogGrpc.newStub(cluster.grpc.channelTo(leader.isEmpty() ? cluster.grpc.liveNode() : leader))
            .produceStream(responses);
    stream.onNext(message);
    stream.onCompleted();
    var results = new ArrayList<ProduceStreamResponse.Result>();
    while (results.size() < message.getItemsCount()) {
      results.addAll(responses.next().getResultsList());
    }
    for (ProduceStreamResponse.Result result : results) {
      if (result.hasError()) {
        throw GrpcErrors.toGrpc(new ApiException(result.getError()));
      }
    }
    return results;
  }
}
