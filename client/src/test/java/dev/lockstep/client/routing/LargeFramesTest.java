package dev.lockstep.client.routing;

import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import org.junit.jupiter.api.Test;

class LargeFramesTest {
  /** Otherwise an upgrade of gRPC could slow consumers down, and fail no test. */
  @Test
  void theyAreInUseWithThisGrpc() {
    ChannelCredentials plain = InsecureChannelCredentials.create();

    assertThat(LargeFrames.with(plain)).isNotSameAs(plain);
  }
}
