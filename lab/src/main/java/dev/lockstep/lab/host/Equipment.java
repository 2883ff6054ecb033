package dev.lockstep.lab.host;

import java.util.Optional;

/** What a {@link Rack} needs for faults beyond signals, and not every machine has. */
public enum Equipment {
  DISKS("Power cuts need root, loop devices, e2fsprogs and xfsprogs", Volume::probe),
  NETWORK("Network partitions need root and iproute2", Subnet::probe),
  CLOCKS("Clock skew needs libfaketime", WallClock::probe);

  private final String need;

  @SuppressWarnings("ImmutableEnumChecker") // A reference to a static method.
  private final java.util.function.Consumer<Workspace> probe;

  Equipment(String need, java.util.function.Consumer<Workspace> probe) {
    this.need = need;
    this.probe = probe;
  }

  /** Tries it out, and says why it cannot be had. */
  public Optional<String> obstacle(Workspace workspace) {
    try {
      probe.accept(workspace);
      return Optional.empty();
    } catch (LabException e) {
      return Optional.of(need + " (" + e.getMessage() + ").");
    }
  }
}
