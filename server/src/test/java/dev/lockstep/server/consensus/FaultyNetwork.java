package dev.lockstep.server.consensus;

import com.google.common.net.HostAndPort;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.Tuning;
import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/** A cluster whose peer connections a test can cut or freeze, and whose disks it can hold up. */
final class FaultyNetwork implements AutoCloseable {
  private record Way(String from, String to) {}

  final LocalCluster cluster;
  private final Map<String, HeldDisk> disks = new ConcurrentHashMap<>();
  private final Set<Way> frozen = ConcurrentHashMap.newKeySet();
  private final Set<Way> cut = ConcurrentHashMap.newKeySet();
  private final Set<Cable> network = ConcurrentHashMap.newKeySet();
  private final Map<String, Long> downloadLimits = new ConcurrentHashMap<>();
  private final Map<String, Long> downloads = new ConcurrentHashMap<>();

  FaultyNetwork(Tuning tuning) {
    cluster =
        new LocalCluster(
            3,
            tuning,
            name ->
                new Platform(
                    disk(name),
                    (address, timeout) -> connect(name, address, timeout),
                    InstantSource.system()));
    cluster.startAll();
  }

  HeldDisk disk(String node) {
    return disks.computeIfAbsent(node, name -> new HeldDisk());
  }

  /** Bytes that travel this way, on any connection, wait until {@link #repair}. */
  void freeze(String from, String to) {
    frozen.add(new Way(from, to));
  }

  void isolate(String node) {
    for (String other : cluster.namesExcept(node)) {
      freeze(node, other);
      freeze(other, node);
    }
  }

  /** The one cannot dial the other, and loses the connections that it has dialled. */
  void cut(String dialler, String dialled) {
    var executor = new Way(dialler, dialled);
    cut.add(executor);
    network.stream().filter(cable -> cable.out.equals(executor)).forEach(Cable::close);
  }

  /** A connection that the node has dialled freezes once it has brought so many bytes. */
  void limitDownloads(String node, long bytes) {
    downloadLimits.put(node, bytes);
  }

  /** What the connections that the node has dialled have brought it since the last call. */
  long takeDownloadedBytes(String node) {
    return Objects.requireNonNullElse(downloads.remove(node), 0L);
  }

  boolean hasStalledDownload() {
    return network.stream().anyMatch(Cable::isOverLimit);
  }

  synchronized void repair() {
    frozen.clear();
    cut.clear();
    downloadLimits.clear();
    disks.values().forEach(HeldDisk::release);
    notifyAll();
  }

  private Socket connect(String from, HostAndPort address, Duration timeout) throws IOException {
    String to =
        cluster.names().stream()
            .filter(name -> cluster.config(name).peerAdvertise().equals(address))
            .findAny()
            .orElseThrow();
    var cable = new Cable(from, to);
    network.add(cable);
    try {
      if (cut.contains(cable.out) || frozen.contains(cable.out) || frozen.contains(cable.in)) {
        throw new SocketException("No route to " + to);
      }
      cable.connect(
          new InetSocketAddress(address.getHost(), address.getPort()), (int) timeout.toMillis());
      return cable;
    } catch (IOException e) {
      cable.close();
      throw e;
    }
  }

  private synchronized void waitWhile(BooleanSupplier blocked, Socket socket) throws IOException {
    try {
      while (blocked.getAsBoolean()) {
        if (socket.isClosed() || socket.getSoTimeout() > 0) {
          throw new SocketException("The cable is frozen");
        }
        wait();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }

  @Override
  public void close() throws IOException {
    repair();
    cluster.close();
  }

  /** The dialling end of a connection, through which both directions pass. */
  private final class Cable extends Socket {
    private final Way out;
    private final Way in;
    private final AtomicLong downloaded = new AtomicLong();

    Cable(String dialler, String dialled) {
      out = new Way(dialler, dialled);
      in = new Way(dialled, dialler);
    }

    boolean isOverLimit() {
      return downloaded.get() > downloadLimits.getOrDefault(out.from(), Long.MAX_VALUE);
    }

    @Override
    public InputStream getInputStream() throws IOException {
      return new FilterInputStream(super.getInputStream()) {
        @Override
        public int read(byte[] bytes, int offset, int length) throws IOException {
          int count = super.read(bytes, offset, length);
          downloaded.addAndGet(count);
          downloads.merge(Cable.this.out.from(), (long) count, Long::sum);
          waitWhile(() -> frozen.contains(Cable.this.in) || isOverLimit(), Cable.this);
          return count;
        }
      };
    }

    @Override
    public OutputStream getOutputStream() throws IOException {
      OutputStream real = super.getOutputStream();
      return new FilterOutputStream(real) {
        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
          waitWhile(() -> frozen.contains(Cable.this.out), Cable.this);
          real.write(bytes, offset, length);
        }
      };
    }

    @Override
    @SuppressWarnings("UnsynchronizedOverridesSynchronized") // Waiters lock in the other order.
    public void close() {
      try {
        super.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      network.remove(this);
      synchronized (FaultyNetwork.this) {
        FaultyNetwork.this.notifyAll();
      }
    }
  }
}
