package dev.lockstep.server.storage.journal;

import dev.lockstep.internal.state.Abstention;
import dev.lockstep.internal.state.AbstentionRecord;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.storage.disk.SmallFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The Raft groups in which this node abstains from voting, because its log may lack entries or
 * votes that it has acknowledged. An abstention is durable before it is imposed. Its end need not
 * be: the replica would ask again.
 */
public final class Abstentions {
  private static final Logger LOG = LoggerFactory.getLogger(Abstentions.class);
  private static final int FORMAT = 1;

  private final SmallFile file;
  private final Disk disk;
  private final Map<Long, Abstention> groups = new HashMap<>();
  private final Set<Long> released = new HashSet<>();
  private @Nullable Abstention otherGroups;
  private long generation;
  private boolean unsaved;
  private volatile boolean empty;

  Abstentions(Path directory, Disk disk) throws IOException {
    this.disk = disk;
    file = new SmallFile(directory.resolve("abstentions"), FORMAT);
    try {
      var stored = AbstentionRecord.parseFrom(file.exists() ? file.read() : new byte[0]);
      groups.putAll(stored.getGroupsMap());
      released.addAll(stored.getReleasedGroupsList());
      otherGroups = stored.hasOtherGroups() ? stored.getOtherGroups() : null;
    } catch (DamageException e) {
      LOG.warn("{} No replica votes until it has asked the others.", e.getMessage());
      otherGroups = Abstention.newBuilder().setCause(Abstention.Cause.ROLLBACK).build();
    }
    empty = otherGroups == null && groups.isEmpty();
  }

  public static LogPosition floorOf(Abstention abstention) {
    return new LogPosition(abstention.getFloor().getTerm(), abstention.getFloor().getIndex());
  }

  public boolean isEmpty() {
    return empty;
  }

  public Optional<Abstention> of(long group) {
    return empty ? Optional.empty() : find(group);
  }

  private synchronized Optional<Abstention> find(long group) {
    return released.contains(group)
        ? Optional.empty()
        : Optional.ofNullable(groups.getOrDefault(group, otherGroups));
  }

  /** Rises with each new abstention. What was learned before then says nothing about that one. */
  public synchronized long generation() {
    return generation;
  }

  /** Whether a replica that is yet to be opened would abstain. */
  public synchronized boolean coversNewGroups() {
    return otherGroups != null;
  }

  /** Blocks until it is durable. */
  public void imposeOnAll(Abstention.Cause cause) throws IOException {
    synchronized (this) {
      Abstention unbounded = Abstention.newBuilder().setCause(cause).build();
      groups.replaceAll((group, known) -> stricter(known, unbounded));
      released.clear();
      otherGroups = otherGroups == null ? unbounded : stricter(otherGroups, unbounded);
      generation++;
      changed();
    }
    save();
  }

  /** Blocks until it is durable. */
  void impose(Map<Long, Abstention> added) throws IOException {
    synchronized (this) {
      added.forEach(
          (group, abstention) -> {
            groups.put(
                group, find(group).map(known -> stricter(known, abstention)).orElse(abstention));
            released.remove(group);
            generation++;
            changed();
          });
    }
    save();
  }

  private static Abstention stricter(Abstention one, Abstention other) {
    boolean isOne =
        !one.hasFloor() || (other.hasFloor() && floorOf(one).compareTo(floorOf(other)) > 0);
    return (isOne ? one : other)
        .toBuilder().setCauseValue(Math.max(one.getCauseValue(), other.getCauseValue())).build();
  }

  /** A log that reaches the position is known to suffice, and so is the replica's stored vote. */
  public synchronized void lowerFloor(long group, LogPosition floor, long asOfGeneration) {
    find(group)
        .filter(known -> asOfGeneration == generation)
        .filter(known -> !known.hasFloor() || floor.compareTo(floorOf(known)) < 0)
        .ifPresent(
            known -> {
              groups.put(group, known.toBuilder().setFloor(floor.asFloor()).build());
              changed();
            });
  }

  /** Ends the abstention if the durable log has reached its floor. Returns whether it did. */
  public synchronized boolean releaseIfReached(long group, LogPosition durable) {
    boolean reached =
        find(group)
            .filter(known -> known.hasFloor() && durable.compareTo(floorOf(known)) >= 0)
            .isPresent();
    if (reached) {
      release(group);
    }
    return reached;
  }

  public synchronized void release(long group) {
    if (find(group).isPresent()) {
      groups.remove(group);
      if (otherGroups != null) {
        released.add(group);
      }
      changed();
    }
  }

  /** For when the node is known to have been in no other group than these. */
  public synchronized void limitTo(Set<Long> known, long asOfGeneration) {
    if (asOfGeneration == generation && otherGroups != null) {
      known.forEach(group -> find(group).ifPresent(abstention -> groups.put(group, abstention)));
      released.clear();
      otherGroups = null;
      changed();
    }
  }

  synchronized void forget(Set<Long> dropped) {
    if (!empty) {
      groups.keySet().removeAll(dropped);
      released.removeAll(dropped);
      changed();
    }
  }

  private void changed() {
    unsaved = true;
    empty = otherGroups == null && groups.isEmpty();
  }

  /** Writes the file if anything has changed. Readers do not wait for it. */
  public void save() throws IOException {
    synchronized (file) {
      AbstentionRecord.Builder stored = AbstentionRecord.newBuilder();
      synchronized (this) {
        if (!unsaved) {
          return;
        }
        unsaved = false;
        stored.putAllGroups(groups).addAllReleasedGroups(released);
        Optional.ofNullable(otherGroups).ifPresent(stored::setOtherGroups);
      }
      try {
        file.write(disk, stored.build().toByteArray());
      } catch (IOException e) {
        synchronized (this) {
          unsaved = true;
        }
        throw e;
      }
    }
  }
}
