package dev.lockstep.cli.acceptance;

import dev.lockstep.cli.fixture.Ports;
import dev.lockstep.cli.fixture.RunningCommand;
import dev.lockstep.cli.fixture.Sandbox;
import dev.lockstep.cli.options.Addresses;
import dev.lockstep.client.Lockstep;
import dev.lockstep.wire.tls.TlsFiles;
import java.nio.file.Files;
import java.util.Optional;
import org.junit.jupiter.api.Assumptions;

/** One real node with a small heap, set up with the commands of the manual. */
final class SecuredNode implements AutoCloseable {
  final Sandbox sandbox;
  final RunningCommand process;
  final String address;

  SecuredNode(String name) {
    sandbox = new Sandbox(name);
    int basePort = Ports.freeBase();
    address = Addresses.grpc(basePort, 1).toString();
    sandbox
        .shell(
            """
            command -v openssl || exit 0
            make=$(dirname "$LOCKSTEP")/../deploy/certificates.sh
            "$make" tls authority
            "$make" tls node n1 127.0.0.1 localhost
            "$make" tls client shop
            "$make" tls client hostile
            """)
        .succeeds();
    if (!Files.exists(sandbox.file("tls"))) {
      sandbox.close();
      Assumptions.abort("This needs openssl.");
    }
    sandbox.limitHeap("192m");
    sandbox.setVariable("LOCKSTEP_SERVERS", address);
    sandbox.setVariable("LOCKSTEP_TLS_CA", sandbox.file("tls/ca.crt").toString());
    process =
        sandbox.spawn(
            "server --id n1 --data n1 --tls-cert tls/n1.crt --tls-key tls/n1.key --exit-with-stdin --listen %s --peer-listen %s --http %s --log-level debug"
                .formatted(address, Addresses.peer(basePort, 1), Addresses.http(basePort, 1)));
  }

  Lockstep connectAs(String name) {
    TlsFiles.Identity own = filesOf(name).identity().orElseThrow();
    return Lockstep.builder()
        .servers(address)
        .timeout(Sandbox.TIMEOUT)
        .tls(filesOf(name).authorities())
        .certificate(own.certificate(), own.key())
        .build();
  }

  TlsFiles filesOf(String name) {
    return new TlsFiles(
        sandbox.file("tls/ca.crt"),
        Optional.of(
            new TlsFiles.Identity(
                sandbox.file("tls/" + name + ".crt"), sandbox.file("tls/" + name + ".key"))));
  }

  @Override
  public void close() {
    sandbox.close();
  }
}
