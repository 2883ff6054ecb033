package dev.lockstep.server.cluster;

import static java.util.Comparator.comparing;

import com.google.common.base.Stopwatch;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.peer.SoleCopies;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.runtime.config.StartupException;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Asks the seeds whether a node may start on a data directory that is already in a cluster. */
public record StartupChecks(SeedProber prober, Path directory) {
  private static final Duration STARTUP_PROBE_TIMEOUT = Duration.ofMillis(500);
  private static final Duration OPENING_POLL = Duration.ofMillis(100);

  /** For a seed that has just started to reach the other nodes, and to get the metadata. */
  private static final Duration PEERS_WAIT = Duration.ofSeconds(3);

  private static final Duration JOIN_WAIT = Duration.ofSeconds(30);

  /**
   * Refuses a directory that was removed from its cluster, or is from another cluster than the one
   * that most other seeds are in.
   */
  public void checkSeedsShare(Founding own) {
    List<Hello> answers = probeOtherSeeds(STARTUP_PROBE_TIMEOUT);
    if (answers.stream().anyMatch(Hello::getExpelled)) {
      throw expelled();
    }
    List<String> others =
        answers.stream()
            .filter(Hello::hasFounding)
            .map(hello -> hello.getFounding().getClusterId())
            .toList();
    if (!others.contains(own.getClusterId()) && 2 * others.size() >= prober.seeds().size()) {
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
  public void checkOthersCanRefill(Founding own, DamageException damage) {
    var sinceOpened = Stopwatch.createUnstarted();
    while (true) {
      List<Hello> others =
          probeOtherSeeds(SeedProber.TIMEOUT).stream()
              .filter(hello -> hello.getFounding().equals(own))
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
        throw notSetAside(damage, sole);
      }
      Scheduler.after(OPENING_POLL).join();
    }
  }

  private StartupException notSetAside(DamageException damage, Optional<SoleCopies> sole) {
    String risk =
        sole.isEmpty()
            ? "some records, which no seed could rule out"
            : "records of %s (%s in all)"
                .formatted(
                    String.join(", ", sole.get().getPartitionsList()), sole.get().getCount());
    return new StartupException(
        ("%s Nothing was moved or deleted, because the files may hold the only copy of %s. Start any"
                + " node that is down, or repair the files. To give them up, move %s aside and start this node again.")
            .formatted(damage.getMessage(), risk, directory),
        damage);
  }

  public StartupException duplicated(String reporter) {
    return new StartupException(
        ("Node %s knows of another running node with the identity in %s, so one directory is a copy"
                + " of the other. Run only one of them, and give a new node an empty directory.")
            .formatted(reporter, directory));
  }

  public StartupException expelled() {
    return new StartupException(
        "This node has been removed from its cluster. To have it join as a new one, move %s aside and start it again."
            .formatted(directory));
  }

  private List<Hello> probeOtherSeeds(Duration timeout) {
    String self = MemberIds.of(prober.self());
    return prober.probeAll(timeout).values().stream()
        .filter(hello -> !MemberIds.of(hello.getSender()).equals(self))
        .toList();
  }
}
