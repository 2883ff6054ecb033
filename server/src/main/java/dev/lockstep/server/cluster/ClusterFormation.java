package dev.lockstep.server.cluster;

import static java.util.Comparator.comparing;

import com.google.common.base.Stopwatch;
import com.google.common.net.HostAndPort;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.peer.SoleCopies;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.Member;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.StartupException;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.server.transport.RefusedException;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds the cluster that an empty node belongs in, or founds it.
 *
 * <p>A cluster is founded only when every seed answers and none is in one, and only by the seed
 * with the lowest name. The others adopt its record, which names their incarnations. So nodes that
 * have lost their disks can never found a second cluster beside a survivor of the first. They, and
 * nodes that are no seeds, join the cluster that a seed is in.
 */
public final class ClusterFormation {
  private static final Logger LOG = LoggerFactory.getLogger(ClusterFormation.class);
  private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(10);
  private static final Duration STARTUP_PROBE_TIMEOUT = Duration.ofMillis(500);
  private static final Duration OPENING_POLL = Duration.ofMillis(100);

  /** For a seed that has just started to reach the other nodes, and to get the metadata. */
  private static final Duration PEERS_WAIT = Duration.ofSeconds(3);

  private static final Duration JOIN_WAIT = Duration.ofSeconds(30);

  private final PeerTransport transport;
  private final List<HostAndPort> seeds;
  private final String self;
  private final Map<HostAndPort, String> refusals = new ConcurrentHashMap<>();
  private String lastReason = "";

  public ClusterFormation(PeerTransport transport, List<HostAndPort> seeds) {
    this.transport = transport;
    this.seeds = seeds;
    self = transport.selfId();
  }

  /** Asks the seeds once. The record, if there is one, must be stored before it is acted on. */
  public Optional<Founding> attempt() {
    Map<HostAndPort, Hello> answers = probeSeeds(PROBE_TIMEOUT);
    List<Founding> clusters =
        answers.values().stream().filter(Hello::hasFounding).map(Hello::getFounding).toList();
    for (Founding cluster : clusters) {
      if (cluster.getMembersList().stream().map(MemberIds::of).anyMatch(self::equals)) {
        return Optional.of(cluster);
      }
    }
    return clusters.isEmpty() ? found(answers) : join(clusters, answers.values());
  }

  /** This makes the node no member: the controller does that, once it hears from it. */
  private Optional<Founding> join(List<Founding> clusters, Collection<Hello> answers) {
    if (clusters.stream().distinct().count() > 1) {
      return waitBecause("the seeds are in different clusters. Correct --seeds.");
    }
    String name = transport.self().getName();
    boolean taken =
        answers.stream()
            .flatMap(
                hello -> Stream.concat(Stream.of(hello.getSender()), hello.getPeersList().stream()))
            .anyMatch(other -> other.getName().equals(name) && !MemberIds.of(other).equals(self));
    return taken
        ? waitBecause("another node called " + name + " is running. Stop it, or change --id.")
        : Optional.of(clusters.get(0));
  }

  private Optional<Founding> found(Map<HostAndPort, Hello> answers) {
    List<HostAndPort> silent = seeds.stream().filter(seed -> !answers.containsKey(seed)).toList();
    if (!silent.isEmpty()) {
      return waitBecause("a new cluster needs every seed, and these do not answer: " + silent);
    }
    List<Member> members =
        answers.values().stream().map(Hello::getSender).sorted(comparing(Member::getName)).toList();
    if (answers.values().stream().anyMatch(hello -> hello.getSeedCount() != seeds.size())) {
      return waitBecause("the seeds were given different --seeds. Give each the same.");
    }
    if (members.stream().map(Member::getName).distinct().count() < members.size()) {
      return waitBecause("two seeds have the same --id, or one is listed twice.");
    }
    if (members.stream().map(MemberIds::of).noneMatch(self::equals)) {
      return waitBecause("this node is not among --seeds.");
    }
    if (!MemberIds.of(members.get(0)).equals(self)) {
      return waitBecause("node " + members.get(0).getName() + " is about to found it.");
    }
    return Optional.of(
        Founding.newBuilder()
            .setClusterId(UUID.randomUUID().toString())
            .addAllMembers(members)
            .build());
  }

  /**
   * Refuses a directory that was removed from its cluster, or is from another cluster than the one
   * that most other seeds are in.
   */
  public void checkSeedsShare(Founding own, Path directory) {
    Collection<Hello> answers = probeSeeds(STARTUP_PROBE_TIMEOUT).values();
    if (answers.stream().anyMatch(Hello::getExpelled)) {
      throw expelled(directory);
    }
    List<String> others =
        answers.stream()
            .filter(hello -> hello.hasFounding() && !MemberIds.of(hello.getSender()).equals(self))
            .map(hello -> hello.getFounding().getClusterId())
            .toList();
    if (!others.contains(own.getClusterId()) && 2 * others.size() >= seeds.size()) {
      throw new StartupException(
          "The data directory %s belongs to cluster %s, but the seeds are in cluster %s. Correct --data or --seeds."
              .formatted(directory, own.getClusterId(), others.get(0)));
    }
  }

  /**
   * Returns if a seed with intact files says that other nodes have all that this one's damaged
   * files hold. Damaged nodes that trusted each other would all start empty, and found a new
   * cluster.
   *
   * @throws DamageException if no such seed is up
   * @throws StartupException if the files may hold the only copy of a record
   */
  public void checkOthersCanRefill(Founding own, DamageException damage, Path directory) {
    var sinceOpened = Stopwatch.createUnstarted();
    while (true) {
      List<Hello> others =
          probeSeeds(PROBE_TIMEOUT).values().stream()
              .filter(
                  hello ->
                      hello.getFounding().equals(own)
                          && !MemberIds.of(hello.getSender()).equals(self))
              .toList();
      if (others.stream().allMatch(hello -> hello.getFiles() == Hello.Files.DAMAGED)) {
        throw damage;
      }
      Optional<SoleCopies> sole =
          others.stream()
              .filter(Hello::hasSoleCopies)
              .map(Hello::getSoleCopies)
              .min(comparing(SoleCopies::getCount));
      if (sole.filter(copies -> copies.getCount() == 0).isPresent()) {
        return;
      }
      if (others.stream().anyMatch(hello -> hello.getFiles() == Hello.Files.OPENING)) {
        sinceOpened.reset();
      } else if (!sinceOpened.isRunning()) {
        sinceOpened.start();
      } else if (sinceOpened.elapsed().compareTo(sole.isPresent() ? PEERS_WAIT : JOIN_WAIT) > 0) {
        throw notSetAside(damage, sole, directory);
      }
      Scheduler.after(OPENING_POLL).join();
    }
  }

  private static StartupException notSetAside(
      DamageException damage, Optional<SoleCopies> sole, Path directory) {
    String risk =
        sole.map(
                copies ->
                    "may hold the only copy of records of %s (%s in all)"
                        .formatted(
                            String.join(", ", copies.getPartitionsList()), copies.getCount()))
            .orElse("may hold the only copy of some records, which no seed could rule out");
    return new StartupException(
        ("%s Nothing was moved or deleted, because the files %s. Start any node that is down, or"
                + " repair the files. To give them up, move %s aside and start this node again.")
            .formatted(damage.getMessage(), risk, directory),
        damage);
  }

  public static StartupException duplicated(String reporter, Path directory) {
    return new StartupException(
        ("Node %s knows of another running node with the identity in %s, so one directory is a copy"
                + " of the other. Run only one of them, and give a new node an empty directory.")
            .formatted(reporter, directory));
  }

  public static StartupException expelled(Path directory) {
    return new StartupException(
        "This node has been removed from its cluster. To have it join as a new one, move %s aside and start it again."
            .formatted(directory));
  }

  private Map<HostAndPort, Hello> probeSeeds(Duration timeout) {
    var probes = new LinkedHashMap<HostAndPort, CompletableFuture<Optional<Hello>>>();
    for (HostAndPort seed : seeds) {
      var probe =
          CompletableFuture.supplyAsync(() -> probe(seed), task -> Threads.start("probe", task));
      probes.put(seed, Scheduler.completeOnTimeout(probe, Optional.empty(), timeout));
    }
    var answers = new LinkedHashMap<HostAndPort, Hello>();
    probes.forEach((seed, probe) -> probe.join().ifPresent(hello -> answers.put(seed, hello)));
    return answers;
  }

  private Optional<Hello> probe(HostAndPort seed) {
    try {
      return Optional.of(transport.probe(seed));
    } catch (RefusedException e) {
      String why = String.valueOf(e.getMessage());
      if (!why.equals(refusals.put(seed, why))) {
        LOG.warn("Cannot use the seed {}: {}", seed, why);
      }
      return Optional.empty();
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  private Optional<Founding> waitBecause(String reason) {
    if (!reason.equals(lastReason)) {
      lastReason = reason;
      LOG.info("Waiting for a cluster: {}", reason);
    }
    return Optional.empty();
  }
}
