package dev.lockstep.cli.acceptance;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.condition.OS.LINUX;

import com.google.common.net.HostAndPort;
import dev.lockstep.cli.fixture.Ports;
import dev.lockstep.cli.fixture.RunningCommand;
import dev.lockstep.cli.fixture.Sandbox;
import dev.lockstep.cli.options.Addresses;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.producer.ProducerRecord;
import java.io.File;
import java.io.IOException;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;

@EnabledOnOs(value = LINUX, disabledReason = "It reads /proc.")
class DescriptorsIT {
  private static final int LIMIT = 1024;
  private static final int FOR_ROCKSDB = 512;

  /** The preface of HTTP/2, and an empty SETTINGS frame. */
  private static final String HANDSHAKE = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0";

  @AutoClose private final Sandbox sandbox = new Sandbox("descriptors");
  private final List<Socket> idle = new ArrayList<>();
  private RunningCommand node;

  @AfterEach
  void hangUp() throws IOException {
    for (Socket socket : idle) {
      socket.close();
    }
  }

  @Test
  void idleConnectionsToAnyPortLeaveStorageItsDescriptors() throws IOException {
    int base = Ports.freeBase();
    HostAndPort grpc = Addresses.grpc(base, 1);
    node =
        sandbox.shell(
            "ulimit -n %s; exec \"$LOCKSTEP\" server --id n1 --data n1 --listen %s --peer-listen %s --http %s"
                .formatted(LIMIT, grpc, Addresses.peer(base, 1), Addresses.http(base, 1)));

    try (Lockstep early = connect(grpc)) {
      early.admin().createTopic(NewTopic.named("orders"));
      leakConnections(Addresses.http(base, 1), "");
      leakConnections(Addresses.peer(base, 1), "");
      leakConnections(grpc, "");
      try (Lockstep late = connect(grpc)) {
        assertThat(write(late)).as("the offset of a client that comes after mute sockets").isZero();
      }
      leakConnections(grpc, HANDSHAKE);

      assertThat(write(early)).isOne();
    }
  }

  private void leakConnections(HostAndPort port, String greeting) throws IOException {
    var descriptors = new File("/proc/" + node.process().pid() + "/fd");
    for (int count = 0; count < FOR_ROCKSDB; count++) {
      var socket = new Socket(port.getHost(), port.getPort());
      idle.add(socket);
      socket.getOutputStream().write(greeting.getBytes(US_ASCII));
      assertThat(descriptors.list().length).as("open files").isLessThan(LIMIT - FOR_ROCKSDB);
    }
  }

  private static Lockstep connect(HostAndPort address) {
    return Lockstep.builder().servers(address.toString()).timeout(Sandbox.TIMEOUT).build();
  }

  private static long write(Lockstep client) {
    var record = ProducerRecord.of("orders", null, new byte[1]);
    return client.producer().build().send(record).join().offset();
  }
}
