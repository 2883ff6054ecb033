package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.code_intelligence.jazzer.junit.FuzzTest;
import com.google.common.collect.ImmutableSet;
import com.google.protobuf.Message;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Right;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.listener.kafka.api.ApiTable;
import dev.lockstep.server.listener.kafka.api.Client;
import dev.lockstep.server.listener.kafka.api.ProtocolViolation;
import dev.lockstep.server.listener.kafka.api.RequestMemory;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.OpenAccess;
import dev.lockstep.server.security.Session;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.OptionalInt;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** An input is a request without its length, on a new connection to a real node's broker. */
class KafkaRequestFuzzTest {
  /** Without the right for these, the node keeps its one topic of one partition. */
  private static final ImmutableSet<Short> RESIZING =
      ImmutableSet.of(
          ApiKeys.CREATE_TOPICS.id, ApiKeys.CREATE_PARTITIONS.id, ApiKeys.DELETE_TOPICS.id);

  /** A request may ask to wait for minutes, as for a rebalance. */
  private static final long WAIT_MILLIS = 200;

  @AutoClose private static LocalCluster cluster;
  private static Broker broker;
  private static ApiTable apis;
  private static KafkaSamples samples;

  @BeforeAll
  static void startNode() {
    cluster =
        new LocalCluster(1, LocalCluster.tuning(256 << 20, 1 << 30), name -> Platform.REAL)
            .withKafka(/* autoCreateTopics= */ false)
            .startAll();
    broker = cluster.node("n1").broker();
    Relay.Factory nowhere =
        new Relay.Factory() {
          @Override
          public <R> Relay<R> of(Session session, Message request) {
            return Relay.none();
          }
        };
    apis = new ApiTable(broker, nowhere, /* autoCreateTopics= */ false);
    Session session =
        broker.accessControl().sessionOf(new Fuzzer(/* isAdmin= */ true), OpenAccess.TEST);
    var create = CreateTopicRequest.newBuilder().setName("t").setPartitions(1).build();
    UUID id =
        UUID.fromString(
            broker.topics().create(session, create, Relay.none()).join().getTopic().getId());
    long producerId = broker.produce().register(session, Relay.none()).join().getProducerId();
    await()
        .atMost(PATIENCE)
        .ignoreExceptions()
        .until(
            () ->
                broker
                    .topology()
                    .coordinatorOf(session, ResourceKind.RESOURCE_KIND_GROUP, "g")
                    .join()
                    .equals("n1"));
    samples =
        new KafkaSamples(
            "t",
            new Uuid(id.getMostSignificantBits(), id.getLeastSignificantBits()),
            "g",
            "x",
            producerId);
  }

  static Stream<byte[]> seeds() {
    return Stream.of(ApiKeys.values())
        .flatMap(
            key ->
                key.allVersions().stream()
                    .filter(version -> apis.serves(key, version))
                    .map(version -> seed(key, version)));
  }

  private static byte[] seed(ApiKeys key, short version) {
    var header = new RequestHeader(key, version, "", 1);
    return Utils.toArray(
        RequestUtils.serialize(
            header.data(),
            header.headerVersion(),
            samples.of(key, version, KafkaSamples.Form.BY_NAME),
            version));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aRequestClosesItsConnectionOrGetsAnAnswerThatClientsCanRead(byte[] input)
      throws InterruptedException {
    var client = new Client(new InetSocketAddress(InetAddress.getLoopbackAddress(), 1), 0, broker);
    boolean resizes = input.length >= 2 && RESIZING.contains(ByteBuffer.wrap(input).getShort());
    client.authenticate(new Fuzzer(!resizes));
    var charges = new RequestMemory(client.quota().memory().requests());
    var dispatcher =
        new RequestDispatcher(
            apis, client, new SaslExchange(broker.accessControl(), client, /* hasTls= */ true));
    CompletableFuture<Reply> reply =
        Futures.attempt(() -> dispatcher.handle(ByteBuffer.wrap(input.clone()), charges));
    try {
      check(input, reply.get(WAIT_MILLIS, MILLISECONDS));
    } catch (ExecutionException closing) {
      assertThat(closing).cause().isInstanceOf(ProtocolViolation.class);
    } catch (TimeoutException stillWaiting) {
      // Its answer goes unchecked.
    } finally {
      Futures.onDone(reply, (answer, failure) -> charges.release());
      client.close();
    }
  }

  /** Only on request, since Jazzer instruments the whole JVM. */
  @EnabledIfEnvironmentVariable(named = "JAZZER_FUZZ", matches = "1")
  @MethodSource("seeds")
  @FuzzTest(maxDuration = "45s")
  void fuzz(byte[] input) throws InterruptedException {
    aRequestClosesItsConnectionOrGetsAnAnswerThatClientsCanRead(input);
  }

  private static void check(byte[] input, Reply reply) {
    if (reply.size() < 0) {
      return;
    }
    ByteBuf encoded = reply.encode(ByteBufAllocator.DEFAULT);
    ByteBuffer sent = ByteBuffer.wrap(ByteBufUtil.getBytes(encoded));
    encoded.release();
    assertThat(sent.remaining()).isEqualTo(Integer.BYTES + reply.size());
    RequestHeader header = RequestHeader.parse(ByteBuffer.wrap(input));
    if (apis.serves(header.apiKey(), header.apiVersion())) {
      assertThat(AbstractResponse.parseResponse(sent.position(Integer.BYTES), header).errorCounts())
          .as("%s", header)
          .doesNotContainKey(Errors.UNKNOWN_SERVER_ERROR);
    }
  }

  private record Fuzzer(boolean isAdmin) implements Caller {
    @Override
    public String name() {
      return "fuzzer";
    }

    @Override
    public boolean may(Right right, ResourceKind kind, String resource) {
      return mayAnywhere(right, kind);
    }

    @Override
    public boolean mayAnywhere(Right right, ResourceKind kind) {
      return isAdmin || right != Right.RIGHT_ADMIN;
    }

    @Override
    public OptionalInt number() {
      return OptionalInt.empty();
    }

    @Override
    public void requireAnyRule() {}
  }
}
