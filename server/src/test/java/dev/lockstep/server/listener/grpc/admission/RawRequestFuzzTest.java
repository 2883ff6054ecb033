package dev.lockstep.server.listener.grpc.admission;

import static dev.lockstep.server.PlainCalls.batch;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import com.google.protobuf.Message;
import dev.lockstep.api.v1.ProduceStreamRequest;
import dev.lockstep.wire.ApiException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class RawRequestFuzzTest {
  static Stream<byte[]> seeds() {
    var item =
        ProduceStreamRequest.Item.newBuilder().setId(7).setRequest(batch("orders", "paid", ""));
    return Stream.of(
        ProduceStreamRequest.newBuilder().addItems(item).build().toByteArray(),
        new byte[0],
        new byte[] {10, 9, 1},
        new byte[] {27, 28});
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void bytesAreRefusedOrAreWhatProtobufMakesOfThem(byte[] input) throws IOException {
    Message parsed;
    try {
      parsed =
          RawRequest.read(
                  new ByteArrayInputStream(input),
                  ProduceStreamRequest.getDefaultInstance(),
                  RawRequest.MAX_BYTES,
                  /* forwarded= */ false)
              .parse();
    } catch (ApiException refused) {
      return;
    }
    assertThat(parsed).isEqualTo(ProduceStreamRequest.parseFrom(input));
  }

  /** Only on request, since Jazzer instruments the whole JVM. */
  @EnabledIfEnvironmentVariable(named = "JAZZER_FUZZ", matches = "1")
  @MethodSource("seeds")
  @FuzzTest(maxDuration = "45s")
  void fuzz(byte[] input) throws IOException {
    bytesAreRefusedOrAreWhatProtobufMakesOfThem(input);
  }
}
