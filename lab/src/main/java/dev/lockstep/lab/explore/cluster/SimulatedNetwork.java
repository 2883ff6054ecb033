package dev.lockstep.lab.explore.cluster;

import com.google.common.net.HostAndPort;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.support.Io;
import dev.lockstep.server.transport.Network;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/** The peer connections of a cluster: each frame is an event, and any direction can be cut. */
public final class SimulatedNetwork {
  /** Which directions carry nothing. */
  public interface Cut {
    boolean blocks(String from, String to);
  }

  private final EventSequencer events;
  private final Map<HostAndPort, String> listening = new HashMap<>();
  private final List<Cut> cuts = new ArrayList<>();
  private final List<Connection> connections = new ArrayList<>();

  SimulatedNetwork(EventSequencer events) {
    this.events = events;
  }

  /** Frames are lost in silence, until the nodes time out or the cut is healed. */
  public void cut(Cut cut) {
    synchronized (events) {
      cuts.add(cut);
    }
  }

  /** Also resets the connections, so that the nodes notice at once. */
  public void cutAndReset(Cut cut) {
    synchronized (events) {
      cuts.add(cut);
      reset(open -> isCut(open.initiator, open.acceptor) || isCut(open.acceptor, open.initiator));
    }
  }

  /** A connection that has lost a frame cannot go on, and is reset. */
  public void heal(Cut cut) {
    synchronized (events) {
      cuts.remove(cut);
      reset(open -> !open.losing.isEmpty());
    }
  }

  void attach(String node, HostAndPort address) {
    synchronized (events) {
      listening.put(address, node);
    }
  }

  void detach(String node) {
    synchronized (events) {
      listening.values().remove(node);
      reset(open -> open.initiator.equals(node) || open.acceptor.equals(node));
    }
  }

  /** For one start of a node. It connects only to the running nodes of this cluster. */
  Network networkOf(String node, BooleanSupplier running) {
    return (address, timeout) -> {
      Connection connection;
      synchronized (events) {
        String other = listening.get(address);
        if (other == null || !running.getAsBoolean() || isCut(node, other) || isCut(other, node)) {
          throw new ConnectException("No route to " + address);
        }
        connections.removeIf(open -> open.socket.isClosed());
        connection = new Connection(node, other);
        connections.add(connection);
      }
      try {
        connection.socket.connect(
            new InetSocketAddress(address.getHost(), address.getPort()), (int) timeout.toMillis());
        return connection.socket;
      } catch (IOException e) {
        connection.socket.close();
        throw e;
      }
    };
  }

  private boolean isCut(String from, String to) {
    return !from.equals(to) && cuts.stream().anyMatch(cut -> cut.blocks(from, to));
  }

  private void reset(Predicate<Connection> which) {
    for (Connection connection : connections) {
      if (which.test(connection)) {
        Io.run("reset a connection", connection.socket::close);
      }
    }
  }

  private final class Connection {
    private record CallId(String caller, long id) {}

    final String initiator;
    final String acceptor;
    final FrameSocket socket = new FrameSocket(this::passes);

    /** The ends whose frames are being lost. */
    final Set<String> losing = new HashSet<>();

    private final Map<CallId, Frame> unanswered = new HashMap<>();

    Connection(String initiator, String acceptor) {
      this.initiator = initiator;
      this.acceptor = acceptor;
    }

    private boolean passes(Frame frame, boolean fromInitiator) {
      String from = fromInitiator ? initiator : acceptor;
      String to = fromInitiator ? acceptor : initiator;
      synchronized (events) {
        if (!frame.hasPing() && carries(from, to)) {
          publish(from, to, frame);
        }
        // Asked again, since a fault at the event takes this very frame.
        return carries(from, to);
      }
    }

    private boolean carries(String from, String to) {
      if (isCut(from, to)) {
        losing.add(from);
      }
      return !socket.isClosed() && !losing.contains(from);
    }

    private void publish(String from, String to, Frame frame) {
      if (frame.hasHello()) {
        events.identify(from, MemberIds.of(frame.getHello().getSender()));
      }
      Frame call = frame;
      if (frame.getAnswer()) {
        call =
            Objects.requireNonNullElse(unanswered.remove(new CallId(to, frame.getCallId())), frame);
      } else if (frame.getCallId() != 0) {
        unanswered.put(new CallId(from, frame.getCallId()), frame);
      }
      events.publish(new Event.Sent(events.memberOf(from), events.memberOf(to), frame, call));
    }
  }
}
