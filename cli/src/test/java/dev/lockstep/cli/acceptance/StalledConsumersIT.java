package dev.lockstep.cli.acceptance;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.cli.fixture.ProcessCluster;
import dev.lockstep.cli.fixture.RunningCommand;
import dev.lockstep.cli.fixture.Sandbox;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Consumers that stop reading cost a bounded amount of memory, however far behind they fall. */
class StalledConsumersIT {
  private static final int HEAP_MIB = 64;
  private static final int RECORDS_PER_MIB = 16;
  private static final int RECORD_BYTES = (1 << 20) / RECORDS_PER_MIB;
  private static final int STALLED_STREAMS = 8;

  private final Sandbox sandbox = new Sandbox("stalled-consumers");
  @AutoClose private final ProcessCluster cluster = new ProcessCluster(sandbox, 1);
  private final List<ManagedChannel> channels = new ArrayList<>();
  private long sent;

  @AfterEach
  void disconnect() {
    channels.forEach(ManagedChannel::shutdownNow);
  }

  @Test
  @Timeout(value = 5, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void aBacklogTenTimesTheHeapLeavesMemoryFlatAndProducersUnharmed() throws IOException {
    sandbox.limitHeap(HEAP_MIB + "m");
    sandbox.setVariable("LOCKSTEP_STORAGE_MEMORY", "32MiB");
    cluster.startAll();
    cluster.client().admin().createTopic(NewTopic.named("backlog"));
    long total = 11L * HEAP_MIB * RECORDS_PER_MIB;

    RunningCommand command = sandbox.spawnPiped("consume backlog --count " + total);
    var streams = new ArrayList<Iterator<ConsumeResponse>>();
    for (int i = 0; i < STALLED_STREAMS; i++) {
      streams.add(openAndStall());
    }

    // Heaps, pools and caches take a while to reach their working size.
    produce(4 * HEAP_MIB);
    Sandbox.await("the command to stall").until(() -> hasOutputWaiting(command));
    long nodeBefore = residentMib(cluster.node("n1"));
    long commandBefore = residentMib(command);
    produce(7 * HEAP_MIB);

    assertThat(residentMib(cluster.node("n1")) - nodeBefore).isLessThan(HEAP_MIB);
    assertThat(residentMib(command) - commandBefore).isLessThan(HEAP_MIB);
    assertThat(streams).as("streams that are still open").allMatch(Iterator::hasNext);

    var output = command.process().getInputStream();
    for (long number = 0; number < total; number++) {
      assertThat(output.readNBytes(RECORD_BYTES)).isEqualTo(value(number));
      assertThat(output.read()).isEqualTo('\n');
    }
    command.succeeds();
  }

  /** A plain gRPC client that takes its first message and no more. */
  private Iterator<ConsumeResponse> openAndStall() {
    ManagedChannel channel =
        Grpc.newChannelBuilder(
                cluster.address("n1").toString(), InsecureChannelCredentials.create())
            .build();
    channels.add(channel);
    var request =
        ConsumeRequest.newBuilder().addPositions(Position.newBuilder().setTopic("backlog"));
    Iterator<ConsumeResponse> stream = LogGrpc.newBlockingStub(channel).consume(request.build());
    assertThat(stream.next().getParts(0).hasRecords()).isTrue();
    return stream;
  }

  private void produce(int mebibytes) {
    var acks = new ArrayList<CompletableFuture<Acknowledgement>>();
    try (Producer producer = cluster.client().producer().build()) {
      for (int i = 0; i < mebibytes * RECORDS_PER_MIB; i++) {
        acks.add(producer.send(ProducerRecord.of("backlog", null, value(sent++))));
      }
    }
    acks.forEach(CompletableFuture::join);
    assertThat(acks.get(acks.size() - 1).join().offset()).isEqualTo(sent - 1);
  }

  private static byte[] value(long number) {
    var value = new byte[RECORD_BYTES];
    Arrays.fill(value, (byte) '.');
    return ByteBuffer.wrap(value).put(Long.toString(number).getBytes(US_ASCII)).array();
  }

  private static boolean hasOutputWaiting(RunningCommand child) throws IOException {
    return child.process().getInputStream().available() > 0;
  }

  private long residentMib(RunningCommand child) {
    RunningCommand ps = sandbox.shell("ps -o rss= -p " + child.process().pid()).succeeds();
    return Long.parseLong(ps.stdout().strip()) / 1024;
  }
}
