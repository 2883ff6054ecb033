package dev.lockstep.client.routing;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.InetAddresses;
import dev.lockstep.api.v1.GetRoutesRequest;
import dev.lockstep.api.v1.LogGrpc;
import io.grpc.Context;
import io.grpc.InsecureChannelCredentials;
import io.grpc.stub.ClientCalls;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Test;

class WrongPortTest {
  @Test
  void anHttpPortIsSaidNotToSpeakGrpc() throws IOException {
    try (var http = new ServerSocket(0, 1, InetAddresses.forString("127.0.0.1"))) {
      var node =
          new NodeConnection(
              "127.0.0.1:" + http.getLocalPort(), InsecureChannelCredentials.create());
      var answer =
          ClientCalls.futureUnaryCall(
              node.newCall(LogGrpc.getGetRoutesMethod(), Context.ROOT),
              GetRoutesRequest.getDefaultInstance());
      try (Socket socket = http.accept()) {
        socket.getOutputStream().write("HTTP/1.1 400 Bad Request\r\n\r\n".getBytes(US_ASCII));

        Throwable failure = Assertions.catchThrowable(answer::get);

        assertThat(ErrorTranslator.of(node, failure)).hasMessageContaining("does not speak gRPC");
      } finally {
        node.close();
      }
    }
  }
}
