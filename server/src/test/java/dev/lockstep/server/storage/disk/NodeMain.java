package dev.lockstep.server.storage.disk;

import com.google.common.net.HostAndPort;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Node;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.KafkaConfig;
import dev.lockstep.server.runtime.config.MonitoringConfig;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.SecurityConfig;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** A node in a process of its own, which lives until its standard input ends. */
final class NodeMain {
  private static final String NO_SYNC = "no-sync";

  private NodeMain() {}

  /** Makes the nodes that were started with this directory skip every fsync of their own. */
  static void stopSyncing(Path scratch) throws IOException {
    Files.createFile(scratch.resolve(NO_SYNC));
  }

  static Process start(NodeConfig config, Path scratch) throws IOException {
    var command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Xmx256m",
                "-Djava.io.tmpdir=" + scratch,
                "-cp",
                System.getProperty("java.class.path"),
                NodeMain.class.getName()));
    Stream.of(
            config.name(),
            config.dataDirectory(),
            config.listen(),
            config.peerListen(),
            config.http(),
            config.tuning().snapshotIntervalBytes(),
            scratch.resolve(NO_SYNC))
        .forEach(argument -> command.add(argument.toString()));
    config.seeds().forEach(seed -> command.add(seed.toString()));
    return new ProcessBuilder(command)
        .redirectErrorStream(true)
        .redirectOutput(
            ProcessBuilder.Redirect.appendTo(scratch.resolve(config.name() + ".log").toFile()))
        .start();
  }

  public static void main(String[] args) throws IOException {
    HostAndPort listen = HostAndPort.fromString(args[2]);
    HostAndPort peer = HostAndPort.fromString(args[3]);
    long interval = Long.parseLong(args[5]);
    var config =
        new NodeConfig(
            args[0],
            Path.of(args[1]),
            listen,
            peer,
            HostAndPort.fromString(args[4]),
            listen,
            peer,
            Arrays.stream(args).skip(7).map(HostAndPort::fromString).toList(),
            LocalCluster.tuning(interval, interval),
            /* rack= */ "",
            SecurityConfig.LOOPBACK_ONLY,
            KafkaConfig.OFF,
            MonitoringConfig.DEFAULT,
            /* httpHosts= */ List.of());
    Disk disk = new SyncingUntil(Path.of(args[6]));
    Node.start(config, new Platform(disk, Platform.REAL.network(), Platform.REAL.clock()));
    System.in.transferTo(OutputStream.nullOutputStream());
    Runtime.getRuntime().halt(0);
  }

  /** Skips all or none, since ext4 saves the journal's new blocks at the fsync of any file. */
  private record SyncingUntil(Path marker) implements Disk {
    @Override
    public void sync(Path file, FileChannel channel) throws IOException {
      if (!Files.exists(marker)) {
        Disk.super.sync(file, channel);
      }
    }

    @Override
    public void syncDirectory(Path directory) throws IOException {
      if (!Files.exists(marker)) {
        Disk.super.syncDirectory(directory);
      }
    }
  }
}
