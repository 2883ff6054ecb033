package dev.lockstep.lab.host;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The machines of one cluster: a process each, and what it stands on. */
public final class Testbed implements AutoCloseable {
  private final Workspace workspace;
  private final String system;
  private final Set<Capability> capabilities;
  private final Path directory;
  private final @Nullable Subnet subnet;
  private final Map<String, NodeProcess> processes = new LinkedHashMap<>();
  private final Map<String, Volume> volumes = new HashMap<>();
  private final Map<String, WallClock> clocks = new HashMap<>();

  /** With no capabilities, the nodes are plain processes on loopback. */
  public Testbed(Workspace workspace, String system, Set<Capability> capabilities) {
    this.workspace = workspace;
    this.system = system;
    this.capabilities = capabilities;
    directory = workspace.newDirectory(system);
    subnet = capabilities.contains(Capability.NETWORK) ? Subnet.create() : null;
  }

  public Workspace workspace() {
    return workspace;
  }

  /** For files that no fault should touch. */
  public Path directory() {
    return directory;
  }

  /** Makes room for a node. */
  public void add(String node) {
    if (subnet != null) {
      subnet.connect(node);
    }
    if (capabilities.contains(Capability.DISKS)) {
      volumes.put(node, Volume.create(workspace));
    }
    if (capabilities.contains(Capability.CLOCKS)) {
      clocks.put(node, new WallClock(workspace));
    }
  }

  /** A HOST:PORT on which the node can listen. */
  public String newAddress(String node) {
    return (subnet != null ? subnet.addressOf(node) : "127.0.0.1") + ":" + workspace.freePort();
  }

  /** It does not exist until the node makes it. */
  public Path dataOf(String node) {
    Volume volume = volumes.get(node);
    return (volume != null ? volume.mountPoint() : directory).resolve(node);
  }

  /** The process is not started. */
  public NodeProcess install(String node, ProcessBuilder command) {
    if (subnet != null) {
      command.command().addAll(0, subnet.enter(node));
    }
    NodeProcess process = workspace.newProcess(system, node, dataOf(node), command);
    WallClock clock = clocks.get(node);
    if (clock != null) {
      clock.install(command);
      process.afterEachRun(WallClock::cleanUpAfter);
    }
    processes.put(node, process);
    return process;
  }

  public NodeProcess process(String node) {
    return requireNonNull(processes.get(node), node);
  }

  /** The nodes die at one moment, and their disks keep only what had reached them. */
  public void cutPower(Collection<String> nodes) {
    List<Volume> disks = nodes.stream().map(node -> available(volumes.get(node))).toList();
    NodeProcess.pauseAll(nodes.stream().map(this::process).filter(NodeProcess::isUp).toList());
    disks.forEach(Volume::cutPower);
    nodes.forEach(node -> process(node).kill());
    disks.forEach(Volume::restorePower);
  }

  /** The node dies, and its data is gone. */
  public void wipe(String node) {
    process(node).kill();
    workspace.delete(dataOf(node));
  }

  /** A snapshot of the running node's directory, as a crash at this moment would leave it. */
  public Path copyData(String node) {
    Path copy = directory.resolve(node + ".copy");
    process(node).pause();
    try {
      workspace.run("cp", "-a", dataOf(node).toString(), copy.toString());
    } finally {
      process(node).resume();
    }
    return copy;
  }

  /** The node dies, and the copy takes the place of its data. */
  public void restoreData(String node, Path copy) {
    wipe(node);
    workspace.run("mv", copy.toString(), dataOf(node).toString());
    // Or a power cut that follows would take files that the node had synced.
    DataFiles.sync(dataOf(node));
  }

  public void fillDisk(String node, long leftBytes) {
    available(volumes.get(node)).fill(leftBytes);
  }

  public void unfillDisks() {
    volumes.values().forEach(Volume::unfill);
  }

  /** Packets from the one to the other are lost. Clients still reach both. */
  public void dropPackets(String from, String to) {
    available(subnet).drop(from, to);
  }

  /** No packet passes between it and any other node. Clients still reach it. */
  public void isolate(String node) {
    for (String other : processes.keySet()) {
      if (!other.equals(node)) {
        dropPackets(node, other);
        dropPackets(other, node);
      }
    }
  }

  public void repairNetwork() {
    available(subnet).repair();
  }

  public void skewClock(String node, Duration offset) {
    available(clocks.get(node)).skew(offset);
  }

  private static <T> T available(@Nullable T part) {
    return requireNonNull(part, "The testbed lacks the capability for this fault");
  }

  @Override
  public void close() {
    processes.values().forEach(NodeProcess::kill);
    volumes.values().forEach(Volume::close);
    if (subnet != null) {
      subnet.close();
    }
    workspace.delete(directory);
  }
}
