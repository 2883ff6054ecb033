package dev.lockstep.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.LogGrpc.LogBlockingStub;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Record;
import dev.lockstep.wire.GrpcErrors;
import java.util.ArrayList;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** The API as a client generated from the .proto files uses it. */
public final class PlainCalls {
  private PlainCalls() {}

  public static Record record(String value) {
    return Record.newBuilder().setValue(ByteString.copyFromUtf8(value)).build();
  }

  /** A batch for partition 0. */
  public static ProduceRequest.Builder batch(String topic, String... values) {
    ProduceRequest.Builder request = ProduceRequest.newBuilder().setTopic(topic).setPartition(0);
    for (String value : values) {
      request.addRecords(record(value));
    }
    return request;
  }

  public static FetchRequest.Builder fetch(String topic, int partition, long offset) {
    return FetchRequest.newBuilder()
        .setPosition(
            Position.newBuilder().setTopic(topic).setPartition(partition).setOffset(offset));
  }

  /** What the replica has applied; the leader's copy if {@code replica} is empty. */
  public static List<Record> readAll(
      LogBlockingStub log, String topic, int partition, String replica) {
    var records = new ArrayList<Record>();
    long offset = 0;
    FetchResponse response;
    do {
      response = log.fetch(fetch(topic, partition, offset).setReplica(replica).build());
      records.addAll(response.getRecordsList());
      offset = response.getNextOffset();
    } while (offset < response.getEndOffset());
    return records;
  }

  public static List<String> values(List<Record> records) {
    return records.stream().map(record -> record.getValue().toStringUtf8()).toList();
  }

  /** The typed detail with which the call must fail. */
  public static ErrorDetail refusalOf(ThrowingCallable call) {
    Throwable failure = catchThrowable(call);
    assertThat(failure).as("the call's failure").isNotNull();
    return GrpcErrors.detailOf(failure).orElseThrow(() -> new AssertionError("No detail", failure));
  }
}
