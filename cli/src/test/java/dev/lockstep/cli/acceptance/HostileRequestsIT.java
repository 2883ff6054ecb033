package dev.lockstep.cli.acceptance;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_MALFORMED_BATCH;
import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static dev.lockstep.api.v1.Reason.REASON_UNSPECIFIED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.primitives.Bytes;
import com.google.common.util.concurrent.RateLimiter;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.cli.fixture.Sandbox;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.AccessRule;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.GrpcErrors;
import dev.lockstep.wire.tls.LiveTls;
import io.grpc.CallOptions;
import io.grpc.Compressor;
import io.grpc.CompressorRegistry;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.stub.ClientCalls;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A caller that may write sends the worst that it can, to a node with 192 MiB of heap. */
class HostileRequestsIT {
  private static final int MIB = 1 << 20;
  private static final int AT_ONCE = 48;

  @AutoClose private final SecuredNode node = new SecuredNode("hostile");
  private final AtomicLong acknowledged = new AtomicLong();
  private final AtomicBoolean done = new AtomicBoolean();

  @AutoClose("shutdownNow")
  private ManagedChannel hostile;

  private CompletableFuture<Void> normalWrites;

  @Test
  void eachIsRefusedWhileAnotherCallerGoesOnWriting() throws Exception {
    try (Lockstep root = node.connectAs("n1");
        Lockstep shop = node.connectAs("shop")) {
      root.admin().createTopic(NewTopic.named("orders"));
      root.admin().access().grant("shop", AccessRule.onTopic(AccessRule.Right.WRITE, "orders"));
      root.admin().access().grant("hostile", AccessRule.onTopic(AccessRule.Right.WRITE, "orders"));
      hostile =
          Grpc.newChannelBuilder(
                  node.address,
                  new LiveTls(node.filesOf("hostile"), (chain, trust) -> {}).channelCredentials())
              .compressorRegistry(alreadyGzipped())
              .build();
      normalWrites = CompletableFuture.runAsync(() -> write(shop.producer().build()));

      sendMalformedAndOversizedRequests();

      done.set(true);
      normalWrites.get();
      assertThat(root.admin().describeTopic("orders").partitions().get(0).endOffset())
          .hasValue(acknowledged.get());
      assertThat(node.process.process().isAlive()).isTrue();
      assertThat(node.process.stderr()).doesNotContain("OutOfMemory", "ERROR");
    }
  }

  private void sendMalformedAndOversizedRequests() throws IOException {
    ByteString zeros = ByteString.copyFrom(new byte[8 * MIB]);
    EncodedBatch bomb = Batches.encode(zeros, 1, Compression.COMPRESSION_ZSTD);
    var noise = new byte[MIB];
    new Random(1).nextBytes(noise);
    noise[0] = 0x0f;

    assertRefused("beyond gRPC's limit", new byte[9 * MIB], "", REASON_UNSPECIFIED);
    assertRefused("beyond the topic's", ofValue(7 * MIB), "", REASON_TOO_LARGE);
    assertRefused("no protobuf", noise, "", REASON_INVALID_REQUEST);
    assertRefused("empty records", repeat(new byte[] {0x22, 0}, 3 * MIB), "", REASON_TOO_LARGE);
    assertRefused(
        "nearly too many",
        Bytes.concat(toOrders().build().toByteArray(), repeat(new byte[] {0x22, 0}, 390_000)),
        "",
        REASON_TOO_LARGE);
    assertRefused("unknown fields", repeat(new byte[] {0x78, 0}, 3 * MIB), "", REASON_TOO_LARGE);
    assertRefused("nested groups", repeat(new byte[] {0x7b}, MIB), "", REASON_INVALID_REQUEST);
    assertRefused("a gzip bomb", gzip(ofValue(24 * MIB)), "gzip", REASON_TOO_LARGE);
    assertRefused("a zstd bomb", ofBatch(bomb), "", REASON_MALFORMED_BATCH);
    assertRefused(
        "one that understates its size",
        ofBatch(bomb.toBuilder().setUncompressedBytes(100).build()),
        "",
        REASON_MALFORMED_BATCH);
    assertRefused(
        "one that claims 2 GiB",
        ofBatch(bomb.toBuilder().setUncompressedBytes(Integer.MAX_VALUE).build()),
        "",
        REASON_TOO_LARGE);
  }

  /** Some of a burst may be refused as overload instead, but not one that comes alone. */
  private void assertRefused(String what, byte[] request, String compression, Reason reason) {
    long before = acknowledged.get();
    List<Future<?>> burst =
        Stream.<Future<?>>generate(() -> send(request, compression)).limit(AT_ONCE).toList();

    assertThat(burst)
        .as(what)
        .map(HostileRequestsIT::reasonOf)
        .isSubsetOf(reason, REASON_OVERLOADED);
    Sandbox.await("room for " + what).until(() -> reasonOf(send(request, compression)) == reason);
    Sandbox.await("a write beside " + what)
        .until(() -> normalWrites.isDone() || acknowledged.get() > before);
  }

  private static Reason reasonOf(Future<?> call) {
    Throwable failure = catchThrowable(call::get);
    assertThat(failure).isNotNull();
    if (GrpcErrors.detailOf(failure).isEmpty()) {
      assertThat(Status.fromThrowable(failure).getCode())
          .as(failure.toString())
          .isEqualTo(Status.Code.RESOURCE_EXHAUSTED);
    }
    return GrpcErrors.detailOf(failure).map(ErrorDetail::getReason).orElse(REASON_UNSPECIFIED);
  }

  private Future<?> send(byte[] request, String compression) {
    var asItIs =
        new MethodDescriptor.Marshaller<byte[]>() {
          @Override
          public InputStream stream(byte[] bytes) {
            return new ByteArrayInputStream(bytes);
          }

          @Override
          public byte[] parse(InputStream answer) {
            return new byte[0];
          }
        };
    CallOptions options =
        CallOptions.DEFAULT
            .withDeadlineAfter(Sandbox.TIMEOUT)
            .withCompression(compression.isEmpty() ? null : compression);
    return ClientCalls.futureUnaryCall(
        hostile.newCall(LogGrpc.getProduceMethod().toBuilder(asItIs, asItIs).build(), options),
        request);
  }

  private void write(Producer producer) {
    RateLimiter rate = RateLimiter.create(20);
    while (!done.get()) {
      rate.acquire();
      producer.send(ProducerRecord.of("orders", null, new byte[100])).join();
      acknowledged.incrementAndGet();
    }
  }

  /** Declares gzip and compresses nothing, so that a request is compressed once for all calls. */
  private static CompressorRegistry alreadyGzipped() {
    var registry = CompressorRegistry.newEmptyInstance();
    registry.register(
        new Compressor() {
          @Override
          public String getMessageEncoding() {
            return "gzip";
          }

          @Override
          public OutputStream compress(OutputStream wire) {
            return wire;
          }
        });
    return registry;
  }

  private static byte[] gzip(byte[] request) throws IOException {
    var packed = new ByteArrayOutputStream();
    try (var out = new GZIPOutputStream(packed)) {
      out.write(request);
    }
    return packed.toByteArray();
  }

  private static ProduceRequest.Builder toOrders() {
    return ProduceRequest.newBuilder().setTopic("orders").setPartition(0);
  }

  private static byte[] ofValue(int bytes) {
    return toOrders()
        .addRecords(Record.newBuilder().setValue(ByteString.copyFrom(new byte[bytes])))
        .build()
        .toByteArray();
  }

  private static byte[] ofBatch(EncodedBatch batch) {
    return toOrders().setEncoded(batch).build().toByteArray();
  }

  private static byte[] repeat(byte[] piece, int times) {
    ByteBuffer all = ByteBuffer.allocate(piece.length * times);
    IntStream.range(0, times).forEach(time -> all.put(piece));
    return all.array();
  }
}
