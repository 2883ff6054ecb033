package dev.lockstep.lab.explore.cluster;

import com.google.common.net.HostAndPort;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.server.transport.Network;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.io.IOException;
import java.io.UncheckedIOException;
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
public final class Links {
  /** Which directions carry nothing. */
  public interface Cut {
    boolean blocks(String from, String to);
  }

  private final EventOrder events;
  private final Map<HostAndPort, String> listening = new HashMap<>();
  private final List<Cut> cuts = new ArrayList<>();
  private final List<Connection> connections = new ArrayList<>();

  Links(EventOrder events) {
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
      reset(open -> isCut(open.dialler, open.dialled) || isCut(open.dialled, open.dialler));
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
      reset(open -> open.dialler.equals(node) || open.dialled.equals(node));
    }
  }

  /** For one start of a node. It dials nothing but the running nodes of this cluster. */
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
        try {
          connection.socket.close();
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
      }
    }
  }

  private final class Connection {
    private record CallId(String caller, long id) {}

    final String dialler;
    final String dialled;
    final FrameSocket socket = new FrameSocket(this::passes);

    /** The ends whose frames are being lost. */
    final Set<String> losing = new HashSet<>();

    private final Map<CallId, Frame> unanswered = new HashMap<>();

    Connection(String dialler, String dialled) {
      this.dialler = dialler;
      this.dialled = dialled;
    }

    private boolean passes(Frame frame, boolean fromDialler) {
      String from = fromDialler ? dialler : dialled;
      String to = fromDialler ? dialled : dialler;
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
