package dev.lockstep.server.transport;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.peer.Ping;
import dev.lockstep.internal.peer.ReadIndexCall;
import dev.lockstep.internal.state.RunPosition;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RollbackDetectorTest {
  private static final RunPosition OTHER_RUN =
      RunPosition.newBuilder().setRun(1).setRunId(2).build();

  @TempDir private Path directory;
  private int rollbacks;

  @Test
  void aPeerThatWasStillOpeningItsFilesReportsARollbackAndNoDuplicate() throws IOException {
    try (var detector = new RollbackDetector(directory, Disk.REAL, () -> 0, () -> rollbacks++)) {
      assertThat(detector.check(Hello.getDefaultInstance())).isTrue();

      assertThat(detector.check(opened().setLastSeen(OTHER_RUN).build())).isTrue();
      assertThat(rollbacks).isOne();
    }
  }

  @Test
  void aPeerThatHasMetAnotherRunSinceItMetThisOneReportsADuplicate() throws IOException {
    try (var detector = new RollbackDetector(directory, Disk.REAL, () -> 0, () -> rollbacks++)) {
      assertThat(detector.check(opened().build())).isTrue();

      assertThat(detector.check(opened().setLastSeen(OTHER_RUN).build())).isFalse();
    }
  }

  @Test
  void noAnswerArrivesAheadOfThePositionAtWhichItWasGiven(@TempDir Path other) throws IOException {
    var sequence = new AtomicLong();
    List<PeerTransport> links = Links.cluster(Duration.ofHours(1), "a", "b");
    try (PeerTransport a = links.get(0);
        PeerTransport b = links.get(1);
        var ofA = new RollbackDetector(directory, Disk.REAL, () -> 0, () -> rollbacks++);
        var ofB = new RollbackDetector(other, Disk.REAL, sequence::get, () -> rollbacks++)) {
      a.use(ofA);
      b.use(ofB);
      b.handle(
          Frame.BodyCase.READ_INDEX,
          (from, call) -> {
            sequence.set(7);
            return CompletableFuture.completedFuture(Frame.newBuilder());
          });
      Links.join(links);
      Peer peer = a.peers().get(0);

      assertThat(peer.call(Frame.newBuilder().setReadIndex(ReadIndexCall.getDefaultInstance())))
          .succeedsWithin(LocalCluster.PATIENCE);

      assertThat(ofA.seen().of(peer.id()).map(RunPosition::getSequence)).contains(7L);
    }
  }

  private static Hello.Builder opened() {
    return Hello.newBuilder()
        .setPing(Ping.newBuilder().setPosition(RunPosition.getDefaultInstance()));
  }
}
