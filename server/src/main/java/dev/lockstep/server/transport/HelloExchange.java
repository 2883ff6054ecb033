package dev.lockstep.server.transport;

import static dev.lockstep.server.transport.PeerTransport.HANDSHAKE_TIMEOUT;

import com.google.common.base.Throwables;
import com.google.common.net.HostAndPort;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.peer.SoleCopies;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.io.IOException;
import java.net.Socket;
import java.util.Optional;
import java.util.function.Function;
import javax.net.ssl.SSLException;

/** Both ends of the exchange of hellos that turns a socket into a {@link Connection}. */
final class HelloExchange {
  private static final String OTHER_RUN = "another run of that node is still connected";

  private final PeerTransport transport;
  private final PeerAdmission admission;
  private final Network network;
  private final TlsHandshaker tls;
  private final OpenConnections connections;
  private volatile Function<String, Optional<SoleCopies>> soleCopies = member -> Optional.empty();

  HelloExchange(
      PeerTransport transport,
      PeerAdmission admission,
      Network network,
      TlsHandshaker tls,
      OpenConnections connections) {
    this.transport = transport;
    this.admission = admission;
    this.network = network;
    this.tls = tls;
    this.connections = connections;
  }

  void answerSoleCopies(Function<String, Optional<SoleCopies>> answer) {
    soleCopies = answer;
  }

  Hello probe(HostAndPort address) throws IOException {
    try (FramedSocket framed = dial(address)) {
      return exchangeHellos(framed, admission.hello().setPurpose(Hello.Purpose.PROBE));
    }
  }

  Connection connect(HostAndPort address, String memberId, Hello.Purpose purpose)
      throws IOException {
    FramedSocket framed = dial(address);
    try {
      Hello answer =
          exchangeHellos(
              framed, admission.helloTo(memberId).setPurpose(purpose).setRecipient(memberId));
      if (admission.isOfThisCluster(answer)) {
        // Also from a refusal: the founders, who are all that a new node knows, may all be gone.
        transport.discover(answer.getSender());
        answer.getPeersList().forEach(transport::discover);
        checkIdentity(answer);
      }
      if (answer.getExpelled()) {
        transport.expelled().complete(null);
      }
      if (!answer.getRefusal().isEmpty()) {
        throw new RefusedException("the node there refuses, because " + answer.getRefusal());
      }
      if (!MemberIds.of(answer.getSender()).equals(memberId)) {
        throw new RefusedException("another node has answered in its place");
      }
      if (admission.isTooOld(answer.getSender())) {
        throw new RefusedException("it runs a release that is too old for the cluster");
      }
      return open(framed, answer);
    } catch (IOException e) {
      framed.close();
      throw e;
    }
  }

  private FramedSocket dial(HostAndPort address) throws IOException {
    try {
      return tls.dialled(network.connect(address, HANDSHAKE_TIMEOUT));
    } catch (SSLException e) {
      throw tlsFailed(e);
    }
  }

  private static Hello exchangeHellos(FramedSocket framed, Hello.Builder hello) throws IOException {
    Hello answer;
    try {
      framed.sendHello(hello.build());
      answer = framed.receiveHello(HANDSHAKE_TIMEOUT);
    } catch (SSLException e) {
      throw tlsFailed(e);
    }
    if (answer.getProtocolVersion() != PeerAdmission.PROTOCOL_VERSION) {
      throw new RefusedException(
          "it speaks peer protocol %s, not %s"
              .formatted(answer.getProtocolVersion(), PeerAdmission.PROTOCOL_VERSION));
    }
    return answer;
  }

  private static RefusedException tlsFailed(SSLException cause) {
    return new RefusedException(
        "TLS failed (%s). All nodes need certificates from one authority"
            .formatted(Throwables.getRootCause(cause).getMessage()));
  }

  /** Empty if the caller only probes, or is refused. {@code onHello} runs once its hello is in. */
  Optional<Connection> accept(Socket socket, Runnable onHello) throws IOException {
    FramedSocket framed = tls.accepted(socket);
    Hello caller = framed.receiveHello(HANDSHAKE_TIMEOUT);
    onHello.run();
    String member = MemberIds.of(caller.getSender());
    long runId = caller.getPing().getPosition().getRunId();
    boolean probe = caller.getPurpose() == Hello.Purpose.PROBE;
    Optional<String> refusal = admission.refusalOf(caller);
    if (refusal.isEmpty() && !transport.hasJoined()) {
      refusal = Optional.of("it is still starting");
    }
    Hello.Builder answer = admission.helloTo(member).setExpelled(admission.isRemoved(member));
    if (probe && caller.getFiles() == Hello.Files.DAMAGED && admission.isOfThisCluster(caller)) {
      soleCopies.apply(member).ifPresent(answer::setSoleCopies);
    } else if (!probe && refusal.isEmpty()) {
      checkIdentity(caller);
      answer.setDuplicate(connections.isDuplicate(member, runId));
      refusal = connections.ofOtherRun(member, runId).map(other -> OTHER_RUN);
    }
    answer.setRefusal(refusal.orElse(""));
    transport.peers().stream().filter(Peer::isUp).map(Peer::member).forEach(answer::addPeers);
    framed.sendHello(answer.build());
    return refusal.isEmpty() && !probe ? Optional.of(open(framed, caller)) : Optional.empty();
  }

  private void checkIdentity(Hello hello) throws IOException {
    Optional<RollbackDetector> detector = admission.detector();
    if (hello.getDuplicate() || (detector.isPresent() && !detector.get().check(hello))) {
      transport.duplicated().complete(hello.getSender().getName());
      throw new RefusedException("it knows another node by this one's identity");
    }
  }

  private Connection open(FramedSocket framed, Hello hello) throws IOException {
    String member = MemberIds.of(hello.getSender());
    var connection = new Connection(framed, member, hello.getPing(), admission);
    if (!connections.add(connection)) {
      throw new RefusedException(OTHER_RUN);
    }
    // Before any call, so that whoever answers this run also remembers it.
    connection.tell(Frame.newBuilder().setPing(admission.ping()));
    transport.expect(member).announced(hello.getSender());
    return connection;
  }
}
