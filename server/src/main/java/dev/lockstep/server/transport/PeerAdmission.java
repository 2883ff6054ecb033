package dev.lockstep.server.transport;

import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.peer.Ping;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.RunPosition;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.CommandLevels;
import java.time.InstantSource;
import java.util.Optional;
import java.util.Set;

/** Builds this node's hellos and pings, and decides which peers it admits. */
final class PeerAdmission {
  static final int PROTOCOL_VERSION = 1;

  private final Member self;
  private final int seedCount;
  private final InstantSource clock;
  private volatile Optional<Founding> founding = Optional.empty();
  private volatile Set<String> removed = Set.of();
  private volatile int clusterLevel = CommandLevels.FIRST;
  private volatile boolean leaving;
  private volatile boolean diskFull;
  private volatile boolean warmingUp;
  private volatile Hello.Files files = Hello.Files.OPENING;
  private volatile Optional<RollbackDetector> detector = Optional.empty();

  PeerAdmission(Member self, int seedCount, InstantSource clock) {
    this.self = self;
    this.seedCount = seedCount;
    this.clock = clock;
  }

  void belongTo(Founding cluster) {
    founding = Optional.of(cluster);
  }

  void noteRemoved(Set<String> memberIds) {
    removed = memberIds;
    detector.ifPresent(open -> open.seen().forget(memberIds));
  }

  boolean isRemoved(String memberId) {
    return removed.contains(memberId);
  }

  void noteClusterLevel(int level) {
    clusterLevel = level;
  }

  /** The lowest that the metadata records for a member. Commands up to it may be in any log. */
  int clusterLevel() {
    return clusterLevel;
  }

  boolean isTooOld(Member member) {
    return member.getLevel() < clusterLevel;
  }

  void noteLeaving() {
    leaving = true;
  }

  void noteWarmingUp(boolean warming) {
    warmingUp = warming;
  }

  void noteDiskFull(boolean full) {
    diskFull = full;
  }

  void noteFiles(Hello.Files found) {
    files = found;
  }

  void use(RollbackDetector opened) {
    detector = Optional.of(opened);
  }

  Optional<RollbackDetector> detector() {
    return detector;
  }

  Ping ping() {
    Ping.Builder ping = Ping.newBuilder();
    detector.map(RollbackDetector::position).ifPresent(ping::setPosition);
    return ping.setWallClockMs(clock.millis())
        .setLeaving(leaving)
        .setDiskFull(diskFull)
        .setWarmingUp(warmingUp)
        .build();
  }

  Hello.Builder hello() {
    Hello.Builder hello =
        Hello.newBuilder()
            .setProtocolVersion(PROTOCOL_VERSION)
            .setSender(self)
            .setSeedCount(seedCount)
            .setFiles(files)
            .setPing(ping());
    founding.ifPresent(hello::setFounding);
    return hello;
  }

  /** How far this node's journal has come. */
  long ownSequence() {
    return detector.map(RollbackDetector::sequence).orElse(0L);
  }

  /** Never the handshake's position, at which the peer has yet to hear what was seen of it. */
  void noteSeen(String member, RunPosition position) {
    detector.ifPresent(open -> open.seen().note(member, position));
  }

  Hello.Builder helloTo(String member) {
    Hello.Builder hello = hello();
    detector.flatMap(open -> open.seen().of(member)).ifPresent(hello::setLastSeen);
    return hello;
  }

  /** Why the caller may not go on to send frames; empty if it may. */
  Optional<String> refusalOf(Hello caller) {
    if (caller.getProtocolVersion() != PROTOCOL_VERSION) {
      return Optional.of(
          "it speaks peer protocol %s, not %s"
              .formatted(PROTOCOL_VERSION, caller.getProtocolVersion()));
    }
    if (founding.isEmpty()) {
      return Optional.of("it is in no cluster");
    }
    if (!isOfThisCluster(caller)) {
      return Optional.of("it is in another cluster");
    }
    if (!caller.getRecipient().equals(MemberIds.of(self))) {
      return Optional.of("it is " + MemberIds.of(self));
    }
    if (isRemoved(MemberIds.of(caller.getSender()))) {
      return Optional.of("the caller is no member of its cluster any more");
    }
    if (isTooOld(caller.getSender())) {
      return Optional.of(
          "its cluster uses commands that the caller's release does not know. Upgrade the caller to "
              + self.getVersion());
    }
    return Optional.empty();
  }

  boolean isOfThisCluster(Hello hello) {
    return founding
        .filter(f -> f.getClusterId().equals(hello.getFounding().getClusterId()))
        .isPresent();
  }
}
