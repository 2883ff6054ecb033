package dev.lockstep.server.listener.kafka;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.server.listener.kafka.api.ProtocolViolation;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import io.netty.buffer.Unpooled;
import java.util.HexFormat;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FrameReaderTest {
  @ParameterizedTest
  @CsvSource({
    "16030102, It uses TLS",
    "50524920, It speaks gRPC",
    "47455420, It speaks HTTP",
    "00000401, A request is 1025 bytes",
    "ffffffff, A request is 4294967295 bytes"
  })
  void anotherProtocolIsToldFromARequestThatIsTooLarge(String firstBytes, String cause) {
    var frames = new FrameReader(() -> {});
    frames.add(Unpooled.wrappedBuffer(HexFormat.of().parseHex(firstBytes)));

    assertThatThrownBy(() -> frames.next(new ByteBudget(1024), 1024))
        .isInstanceOf(ProtocolViolation.class)
        .hasMessageStartingWith(cause);
  }
}
