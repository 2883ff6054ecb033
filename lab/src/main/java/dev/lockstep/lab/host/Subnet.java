package dev.lockstep.lab.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * A network namespace for each node, joined by a switch in one more, with one link from the switch
 * to the lab's clients. It leads nowhere else.
 */
final class Subnet implements AutoCloseable {
  /** Of 198.18.0.0/15, which is set aside for tests of network devices. */
  private static final String PREFIX = "198.18.";

  private static final int CLIENTS = 254;

  /** No interface has it, so frames to it vanish without an error, as on a broken link. */
  private static final String NOBODY = "02:00:00:00:00:00";

  private final List<String> hosts = new ArrayList<>();

  /**
   * Runs the commands that it was given, last first, when its input ends: at {@link #close}, or
   * when the lab exits however it does. Were the link removed at Ctrl-C, clients that are still
   * connecting would fall back on the machine's default route.
   */
  private final Process cleaner =
      Io.call(
          "run setsid",
          new ProcessBuilder("setsid", "sh", "-c", "tac | ip -force -batch -")
                  .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                  .redirectError(ProcessBuilder.Redirect.DISCARD)
              ::start);

  private int number;

  private Subnet() {}

  static Subnet create() {
    var subnet = new Subnet();
    try {
      subnet.buildSwitch();
      return subnet;
    } catch (LabException e) {
      subnet.close();
      throw e;
    }
  }

  static void probe() {
    try (Subnet subnet = create()) {
      subnet.connect("probe");
    }
  }

  private synchronized void buildSwitch() {
    claimNumber();
    String hub = hub();
    ipIn(hub, "link add switch up type bridge");
    ip("link add %s up type veth peer name clients netns %s".formatted(uplink(), hub));
    // It would go with the switch, but only some time later.
    undoWith("link delete " + uplink());
    ip("address add %s/24 dev %s".formatted(address(CLIENTS), uplink()));
    ipIn(hub, "link set clients master switch up");
  }

  /** Only one lab can make a namespace of a given name, so that settles whose the number is. */
  private void claimNumber() {
    for (number = 1; ; number++) {
      if (isUnrouted(address(0) + "/24")) {
        try {
          addNamespace(hub());
          return;
        } catch (LabException e) {
          if (!Files.exists(pathOf(hub()))) {
            throw e;
          }
        }
      }
      if (number == 255) {
        throw new LabException("No subnet of " + PREFIX + "0.0/16 is free.");
      }
    }
  }

  private static boolean isUnrouted(String network) {
    return ip("route show root " + network).isEmpty()
        && ip("route show match " + network).lines().allMatch(route -> route.startsWith("default"));
  }

  synchronized void connect(String host) {
    String namespace = namespaceOf(host);
    addNamespace(namespace);
    hosts.add(host);
    String port = "port" + hosts.size();
    ipIn(hub(), "link add %s type veth peer name eth0 netns %s".formatted(port, namespace));
    ipIn(hub(), "link set " + port + " master switch up");
    ipIn(namespace, "address add " + addressOf(host) + "/24 dev eth0");
    ipIn(namespace, "link set eth0 up");
    ipIn(namespace, "link set lo up");
  }

  synchronized String addressOf(String host) {
    return address(hosts.indexOf(host) + 1);
  }

  /** What to put before a command. The command keeps the process id. */
  synchronized List<String> enter(String host) {
    return enterNamespace(namespaceOf(host));
  }

  /** Packets from the one to the other are lost. Those the other way still arrive. */
  synchronized void drop(String from, String to) {
    ipIn(
        namespaceOf(from),
        "neighbour replace %s lladdr %s dev eth0 nud permanent".formatted(addressOf(to), NOBODY));
  }

  synchronized void repair() {
    hosts.forEach(host -> ipIn(namespaceOf(host), "neighbour flush dev eth0 nud permanent"));
  }

  private void addNamespace(String name) {
    ip("netns add " + name);
    undoWith("netns delete " + name);
  }

  private void undoWith(String words) {
    try {
      cleaner.getOutputStream().write((words + "\n").getBytes(UTF_8));
      cleaner.getOutputStream().flush();
    } catch (IOException e) {
      ip(words);
      throw new LabException("Cannot arrange to clean up", e);
    }
  }

  private String hub() {
    return "lockstep-lab-" + number;
  }

  private String uplink() {
    return "lockstep" + number;
  }

  private String namespaceOf(String host) {
    return hub() + "-" + host;
  }

  private String address(int host) {
    return PREFIX + number + "." + host;
  }

  private static Path pathOf(String namespace) {
    return Path.of("/run/netns", namespace);
  }

  /** Not {@code ip netns exec}, whose copy of all mounts would keep a {@link Volume} alive. */
  private static List<String> enterNamespace(String namespace) {
    return List.of("nsenter", "--net=" + pathOf(namespace));
  }

  private static String ip(String words) {
    return Programs.runToTheEnd(Splitter.on(' ').splitToList("ip " + words).toArray(String[]::new));
  }

  private static void ipIn(String namespace, String words) {
    var command = new ArrayList<>(enterNamespace(namespace));
    command.addAll(Splitter.on(' ').splitToList("ip " + words));
    Programs.run(command.toArray(String[]::new));
  }

  @Override
  public synchronized void close() {
    Io.run("remove the network namespaces", cleaner.getOutputStream()::close);
    Waiting.until("the network namespaces to be removed", () -> !cleaner.isAlive());
  }
}
