package dev.lockstep.server.broker;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.broker.Relay.none;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.tls.CertificateIdentity;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.ConnectionOrigin;
import dev.lockstep.server.security.OpenAccess;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Batches;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Calls to the broker of the node that {@link BrokerTest} has started. */
abstract class WithBroker {
  static final ReadOptions DECODED =
      new ReadOptions(0, /* encoded= */ false, Isolation.ISOLATION_COMMITTED);

  static LocalCluster configs;
  static Broker broker;
  static Session root;

  static ErrorDetail refusalOf(ThrowingCallable call) {
    Throwable failure = catchThrowable(call);
    assertThat(failure).as("the call's failure").isNotNull();
    assertThat(Futures.cause(failure)).isInstanceOf(ApiException.class);
    return ((ApiException) Futures.cause(failure)).detail();
  }

  static Session sessionOf(
      Broker broker, Optional<CertificateIdentity> certificate, Optional<String> authorization) {
    AccessControl access = broker.accessControl();
    Caller caller =
        access
            .authenticator()
            .identify(new ConnectionOrigin("127.0.0.1", certificate), authorization);
    return access.sessionOf(caller, OpenAccess.TEST);
  }

  /** Returns its id. */
  String createTopic(String name) {
    var request = CreateTopicRequest.newBuilder().setName(name).build();
    String id = broker.topics().create(root, request, none()).join().getTopic().getId();
    awaitLeader(broker, root, name);
    return id;
  }

  static String awaitLeader(Broker broker, Session session, String topic) {
    return eventually()
        .until(
            () ->
                broker
                    .routes()
                    .of(session, List.of(topic))
                    .join()
                    .getTopics(0)
                    .getPartitions(0)
                    .getLeader(),
            leader -> !leader.isEmpty());
  }

  static Write write(String topic, String... values) {
    return write(topic, Optional.empty(), Optional.empty(), "", values);
  }

  static Write write(
      String topic,
      Optional<ProducerSequence> producer,
      Optional<Condition> condition,
      String transactionalId,
      String... values) {
    RecordList.Builder records = RecordList.newBuilder();
    Stream.of(values).map(PlainCalls::record).forEach(records::addRecords);
    EncodedBatch batch =
        Batches.encode(records.build().toByteString(), values.length, Compression.COMPRESSION_NONE);
    return new Write(
        topic,
        "",
        OptionalInt.of(0),
        List.of(),
        Optional.of(batch),
        producer,
        condition,
        transactionalId,
        Acks.ACKS_MAJORITY,
        EnlistMode.NATIVE,
        batch.getSerializedSize());
  }

  WriteResult produce(Session session, Write write) {
    return broker.produce().write(session, write, waitingForLeader()).join();
  }

  CompletableFuture<Page> fetch(
      Session session, String topic, long offset, ReadOptions options, int maxWaitMs) {
    Position position = Position.newBuilder().setTopic(topic).setOffset(offset).build();
    return broker
        .fetch()
        .read(session, new Fetch(position, options, maxWaitMs, "", ""), none())
        .thenApply(
            page -> {
              page.release().run();
              return page.value();
            });
  }

  List<String> valuesIn(String topic) {
    return PlainCalls.values(fetch(root, topic, 0, DECODED, 0).join().records());
  }

  /** With a relay the broker waits out an election. On a single node it never needs one. */
  static <R> Relay<R> waitingForLeader() {
    return target -> CompletableFuture.failedFuture(new AssertionError(target));
  }
}
