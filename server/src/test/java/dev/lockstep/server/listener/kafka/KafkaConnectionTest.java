package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Named.named;

import com.google.common.net.HostAndPort;
import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.ConnectionOrigin;
import dev.lockstep.server.security.OpenAccess;
import dev.lockstep.server.security.Quota;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopic;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** After each test, another connection is still served, and every budget is whole again. */
class KafkaConnectionTest {
  @AutoClose private static LocalCluster cluster;
  @AutoClose private static RawClient bystander;
  private static Quota quota;

  private RawClient client;

  @BeforeAll
  static void startNode() throws IOException {
    cluster =
        new LocalCluster(1, LocalCluster.tuning(256 << 20, 1 << 30), name -> Platform.REAL)
            .withKafka(/* autoCreateTopics= */ false)
            .startAll();
    cluster.createTopic("orders", 1, 1);
    bystander = new RawClient(cluster.kafkaServers());
    AccessControl access = cluster.node("n1").broker().accessControl();
    var origin = new ConnectionOrigin("127.0.0.1", Optional.empty());
    quota =
        access
            .sessionOf(access.authenticator().identify(origin, Optional.empty()), OpenAccess.TEST)
            .quota();
  }

  @BeforeEach
  void connect() throws IOException {
    client = new RawClient(cluster.kafkaServers());
  }

  @AfterEach
  void nothingIsLeftCharged() throws IOException {
    client.close();
    assertThat(bystander.call(metadata(), 12, MetadataResponseData.class).topics()).hasSize(1);
    long node = cluster.config("n1").tuning().memoryBudgetBytes();
    awaitUnused(quota.memory().requests(), node / 2);
    awaitUnused(quota.memory().produced(), node / 4);
    awaitUnused(quota.memory().fetched(), node / 4);
  }

  /** Neither less than its limit is free, nor more, as after a second release. */
  private static void awaitUnused(ByteBudget budget, long limit) {
    await()
        .atMost(PATIENCE)
        .until(() -> budget.hasRoomBeside(1 - limit) && !budget.hasRoomBeside(-limit));
  }

  static Stream<Named<byte[]>> malformed() {
    return Stream.of(
        named("a negative length", hex("ffffffff")),
        named("a length beyond the limit", hex("01000001")),
        named("TLS", hex("1603010200")),
        named("nothing", frame("")),
        named("an unknown key", frame("7fff 0000 00000001 ffff")),
        named("a broker's request", frame("001b 0001 00000001 ffff 00 01 00")),
        named("too new a version", frame("0003 0063 00000001 ffff 00")),
        named("a string beyond the end", frame("0003 0001 00000001 7fff")),
        named("two billion topics", frame("0003 0001 00000001 ffff 7fffffff")),
        named("two billion tagged fields", frame("0003 000c 00000001 ffff ffffffff07")),
        named("a huge tagged field", frame("0003 000c 00000001 ffff 01 00 ffffffff07")),
        named("20,000 topics", frame("0003 0001 00000001 ffff 00004e20" + "0000".repeat(20_000))));
  }

  @ParameterizedTest
  @MethodSource("malformed")
  void aMalformedRequestClosesItsConnection(byte[] bytes) throws IOException {
    client.write(bytes);

    assertClosed();
  }

  @Test
  void arraysWithinAnArrayCountTogether() throws IOException {
    var topic =
        new OffsetFetchRequestTopic()
            .setName("orders")
            .setPartitionIndexes(Collections.nCopies(10_000, 0));
    client.send(
        new OffsetFetchRequestData().setGroupId("g").setTopics(Collections.nCopies(7, topic)), 7);

    assertClosed();
  }

  @Test
  void aLargeNumberIsNotTakenForTheLengthOfAnArray() throws IOException {
    client.write(frame("0003 0001 7ffffff0 ffff ffffffff"));

    assertThat(client.readFrame().getInt()).as("correlation id").isEqualTo(0x7ffffff0);
  }

  @Test
  void aRequestThatIsHalfSentIsChargedUntilItsClientHangsUp() throws IOException {
    client.write(hex("01000000 0000"));

    await().atMost(PATIENCE).until(() -> !quota.memory().requests().hasRoom());
    bystander.send(metadata(), 12);
    client.close();
    assertThat(bystander.receive(MetadataResponseData.class).topics()).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"gzip", "snappy", "lz4", "zstd"})
  void aBatchThatInflatesBeyondTheLimitIsRefused(String codec) throws IOException {
    long end = endOffset();
    var records =
        MemoryRecords.withRecords(
            Compression.of(codec).build(),
            Collections.nCopies(9, new SimpleRecord(new byte[1 << 20]))
                .toArray(SimpleRecord[]::new));

    client.send(produce("orders", -1, records), 9);

    assertThat(produced().errorCode()).isEqualTo(Errors.MESSAGE_TOO_LARGE.code());
    assertThat(endOffset()).isEqualTo(end);
  }

  @Test
  void answersComeInTheOrderOfTheirRequests() throws IOException {
    long end = endOffset();
    client.send(fetchAt(end).setMinBytes(1).setMaxWaitMs(100), 11);
    for (int i = 0; i < 200; i++) {
      client.send(produce(i % 2 == 0 ? "orders" : "absent", -1, batch(10)), 9);
    }
    client.send(fetchAt(end), 11);

    assertThat(fetched().highWatermark()).isEqualTo(end);
    for (int i = 0; i < 100; i++) {
      assertThat(produced().baseOffset()).isEqualTo(end + i);
      assertThat(produced().errorCode()).isEqualTo(Errors.UNKNOWN_TOPIC_OR_PARTITION.code());
    }
    assertThat(fetched().highWatermark()).isEqualTo(end + 100);
  }

  @Test
  void whatCameBeforeAMalformedRequestIsAnswered() throws IOException {
    client.send(produce("orders", -1, batch(10)), 9);
    client.write(frame("7fff"));

    assertThat(produced().errorCode()).isZero();
    assertClosed();
  }

  @Test
  void aWriteWithoutAcksIsNotAnsweredAndItsFailureClosesTheConnection() throws IOException {
    long end = endOffset();
    client.send(produce("orders", 0, batch(10)), 9);
    client.send(metadata(), 12);

    assertThat(client.readFrame().getInt()).as("correlation id").isEqualTo(2);
    assertThat(endOffset()).isEqualTo(end + 1);

    client.send(produce("absent", 0, batch(10)), 9);
    assertClosed();
  }

  @Test
  void writesWithoutAcksAreStoredThoughTheirProducerHangsUpAtOnce() throws IOException {
    long end = endOffset();
    for (int i = 0; i < 300; i++) {
      client.send(produce("orders", 0, batch(10)), 9);
    }
    client.close();

    await().atMost(PATIENCE).untilAsserted(() -> assertThat(endOffset()).isEqualTo(end + 300));
  }

  @Test
  void moreThanTheBudgetsHoldIsWrittenAndReadByWaiting() throws IOException {
    long end = endOffset();
    for (int i = 0; i < 40; i++) {
      client.send(produce("orders", -1, batch(900_000)), 9);
    }
    for (int i = 0; i < 40; i++) {
      assertThat(produced().baseOffset()).isEqualTo(end + i);
    }
    for (int i = 0; i < 40; i++) {
      client.send(fetchAt(end + i), 11);
    }
    // The rest is left unread.
    for (int i = 0; i < 20; i++) {
      assertThat(fetched().records().sizeInBytes()).isGreaterThan(900_000);
    }
  }

  @Test
  void anAnswerThatIsNotReadHoldsNoMemoryForRequests() throws IOException {
    long end = endOffset();
    for (int i = 0; i < 3; i++) {
      client.send(produce("orders", -1, batch(1_040_000)), 9);
      assertThat(produced().errorCode()).isZero();
    }
    FetchRequestData fetch = fetchAt(end);
    fetch.topics().get(0).partitions().get(0).setPartitionMaxBytes(8 << 20);
    HostAndPort node = HostAndPort.fromString(cluster.kafkaServers());
    var socket = new Socket();
    socket.setReceiveBufferSize(4 << 10);
    socket.connect(new InetSocketAddress(node.getHost(), node.getPort()));

    try (var stalled = new RawClient(socket)) {
      stalled.send(fetch, 11);
      assertThat(new DataInputStream(socket.getInputStream()).readInt()).isGreaterThan(3_000_000);

      awaitUnused(quota.memory().requests(), cluster.config("n1").tuning().memoryBudgetBytes() / 2);
    }
  }

  @Test
  void tooNewAnApiVersionsIsAnsweredInTheFirstLayout() throws IOException {
    client.write(frame("0012 0063 00000007 ffff 00 c0ffee"));

    ByteBuffer answer = client.readFrame();
    assertThat(answer.getInt()).as("correlation id").isEqualTo(7);
    var response = new ApiVersionsResponseData(new ByteBufferAccessor(answer), (short) 0);
    assertThat(response.errorCode()).isEqualTo(Errors.UNSUPPORTED_VERSION.code());
    assertThat(response.apiKeys().find(ApiKeys.API_VERSIONS.id).maxVersion())
        .isEqualTo(ApiKeys.API_VERSIONS.latestVersion());
    assertThat(client.call(metadata(), 12, MetadataResponseData.class).topics()).hasSize(1);
  }

  private void assertClosed() {
    assertThatThrownBy(client::readFrame)
        .isInstanceOf(IOException.class)
        .isNotInstanceOf(SocketTimeoutException.class);
  }

  private PartitionProduceResponse produced() throws IOException {
    var response = client.receive(ProduceResponseData.class);
    return response.responses().iterator().next().partitionResponses().get(0);
  }

  private FetchResponseData.PartitionData fetched() throws IOException {
    return client.receive(FetchResponseData.class).responses().get(0).partitions().get(0);
  }

  private static long endOffset() {
    return cluster.describe("orders").get(0).getEndOffset();
  }

  private static MetadataRequestData metadata() {
    return new MetadataRequestData().setTopics(null);
  }

  private static FetchRequestData fetchAt(long offset) {
    var partition = new FetchPartition().setFetchOffset(offset).setPartitionMaxBytes(1 << 20);
    return new FetchRequestData()
        .setTopics(List.of(new FetchTopic().setTopic("orders").setPartitions(List.of(partition))));
  }

  private static MemoryRecords batch(int valueBytes) {
    return MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(new byte[valueBytes]));
  }

  private static ProduceRequestData produce(String topic, int acks, MemoryRecords records) {
    var request = new ProduceRequestData().setAcks((short) acks);
    var partition = new PartitionProduceData().setRecords(records);
    request
        .topicData()
        .add(new TopicProduceData().setName(topic).setPartitionData(List.of(partition)));
    return request;
  }

  private static byte[] frame(String hex) {
    return Bytes.concat(Ints.toByteArray(hex(hex).length), hex(hex));
  }

  private static byte[] hex(String digits) {
    return HexFormat.of().parseHex(digits.replace(" ", ""));
  }
}
