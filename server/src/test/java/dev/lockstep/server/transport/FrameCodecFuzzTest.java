package dev.lockstep.server.transport;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import com.google.protobuf.ByteString;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.peer.VoteCall;
import dev.lockstep.server.storage.journal.Journals;
import dev.lockstep.wire.Batches;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.stream.Stream;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** An input is read as it is, and again behind a valid length and checksum. */
class FrameCodecFuzzTest {
  private static final int MAX_BYTES = 1 << 16;

  static Stream<byte[]> seeds() {
    Entry entry = Journals.entry(2, ByteString.copyFromUtf8("command"));
    return Stream.concat(
        Stream.of(
                Frame.newBuilder().setHello(Hello.newBuilder().setRecipient("n1")),
                Frame.newBuilder()
                    .setCallId(7)
                    .setAppend(AppendCall.newBuilder().addEntries(entry)),
                Frame.newBuilder().setVote(VoteCall.newBuilder().setTerm(3).setPreVote(true)),
                Frame.newBuilder().setAnswer(true).setFailure("refused"))
            .map(frame -> frame.build().toByteArray()),
        Stream.of(new byte[0], new byte[] {-1, -1, -1, -1}, new byte[] {0, 0, 0, 9, 1}));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void bytesAreRefusedOrAFrameThatSurvivesBeingSentOn(byte[] input) throws IOException {
    check(input);
    ByteBuffer framed = ByteBuffer.allocate(input.length + 2 * Integer.BYTES);
    check(
        framed
            .putInt(input.length)
            .put(input)
            .putInt(Batches.checksum(ByteString.copyFrom(input)))
            .array());
  }

  /** Only on request, since Jazzer instruments the whole JVM. */
  @EnabledIfEnvironmentVariable(named = "JAZZER_FUZZ", matches = "1")
  @MethodSource("seeds")
  @FuzzTest(maxDuration = "45s")
  void fuzz(byte[] input) throws IOException {
    bytesAreRefusedOrAFrameThatSurvivesBeingSentOn(input);
  }

  private static void check(byte[] wire) throws IOException {
    Frame frame;
    try {
      frame = read(wire);
    } catch (IOException refused) {
      return;
    }
    var sent = new ByteArrayOutputStream();
    FrameCodec.write(frame, new DataOutputStream(sent));
    assertThat(read(sent.toByteArray())).isEqualTo(frame);
  }

  private static Frame read(byte[] wire) throws IOException {
    return FrameCodec.read(new DataInputStream(new ByteArrayInputStream(wire)), MAX_BYTES);
  }
}
