package dev.lockstep.server.cluster;

import static java.util.Comparator.comparing;

import com.google.common.net.HostAndPort;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.Member;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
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

  private final SeedProber prober;
  private final List<HostAndPort> seeds;
  private final String self;

  private String lastReason = "";

  public ClusterFormation(SeedProber prober) {
    this.prober = prober;
    seeds = prober.seeds();
    self = MemberIds.of(prober.self());
  }

  /** Asks the seeds once. The record, if there is one, must be stored before it is acted on. */
  public Optional<Founding> attempt() {
    Map<HostAndPort, Hello> answers = prober.probeAll(SeedProber.TIMEOUT);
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
    String name = prober.self().getName();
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

  private Optional<Founding> waitBecause(String reason) {
    if (!reason.equals(lastReason)) {
      lastReason = reason;
      LOG.info("Waiting for a cluster: {}", reason);
    }
    return Optional.empty();
  }
}
