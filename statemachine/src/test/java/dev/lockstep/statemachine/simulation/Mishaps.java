package dev.lockstep.statemachine.simulation;

import com.google.common.collect.Multiset;
import dev.lockstep.statemachine.compaction.KeyIndex;
import dev.lockstep.statemachine.transfer.LocalSource;
import dev.lockstep.statemachine.transfer.SnapshotSource;
import dev.lockstep.statemachine.transfer.SnapshotTransfer;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** What befalls one member, apart from applying entries. */
final class Mishaps {
  private final Random random;
  private final Group group;
  private final Multiset<Sight> seen;

  Mishaps(Random random, Group group, Multiset<Sight> seen) {
    this.random = random;
    this.group = group;
    this.seen = seen;
  }

  void crash(Node node) {
    long applied = node.applied();
    node.crash();
    seen.add(Sight.CRASH_LOST_ENTRIES, node.applied() < applied ? 1 : 0);
  }

  void tendIndex(Node node) {
    KeyIndex index = node.log().index();
    switch (random.nextInt(4)) {
      case 0 -> node.dropIndex();
      case 1 -> index.advanceBy(1 + random.nextInt(2000));
      case 2 -> index.catchUp();
      default -> index.sweep();
    }
  }

  void reclaim(Node node) {
    seen.add(Sight.BATCH_COPIED_OUT, node.reclaimJournal() ? 1 : 0);
  }

  void repair(Node node) {
    node.damage(random.nextLong(node.log().head().getEndOffset() + 1), random.nextBoolean());
    node.takeStateOf(sourceFor(node), /* repair= */ true);
    seen.add(Sight.REPAIRED);
  }

  /** What an interrupted one has staged is left for the next, however much later that comes. */
  void transfer(Node node) {
    Node other = sourceFor(node);
    SnapshotTransfer transfer = node.beginTransfer(/* repair= */ random.nextInt(4) == 0);
    try (LocalSource source = other.asSource()) {
      var link = new Fuse(random.nextInt(3) == 0 ? random.nextInt(2) : Integer.MAX_VALUE);
      if (Fuse.cutsShort(() -> stage(transfer, link.before(source), other))) {
        seen.add(Sight.TRANSFER_INTERRUPTED);
        return;
      }
    }
    node.journal.onPin(new Fuse(random.nextInt(3) == 0 ? random.nextInt(8) : Integer.MAX_VALUE));
    if (Fuse.cutsShort(() -> node.install(transfer))) {
      node.flush();
      node.crash();
      seen.add(Sight.INSTALL_CRASHED);
    }
    node.journal.onPin(() -> {});
  }

  private void stage(SnapshotTransfer transfer, SnapshotSource source, Node other) {
    boolean keptSome = transfer.stage(source) < other.log().head().getSums().getBytes();
    seen.add(Sight.TRANSFER_KEPT_RANGES, keptSome ? 1 : 0);
  }

  /** A server never takes a state that is older than its own. */
  private Node sourceFor(Node node) {
    List<Node> ahead =
        Stream.concat(group.nodes().stream(), Stream.of(group.witness))
            .filter(other -> !other.equals(node) && other.applied() >= node.applied())
            .toList();
    return ahead.get(random.nextInt(ahead.size()));
  }
}
