package dev.lockstep.lab.host;

import com.google.common.base.Ascii;
import dev.lockstep.lab.support.LabException;
import java.util.Optional;
import java.util.function.Consumer;

/** What a {@link Testbed} needs for faults beyond signals, and not every machine has. */
public enum Capability {
  DISKS("Power cuts need root, loop devices, e2fsprogs and xfsprogs", Volume::probe),
  NETWORK("Network partitions need root and iproute2", workspace -> Subnet.probe()),
  CLOCKS("Clock skew needs libfaketime", WallClock::probe);

  private final String need;

  @SuppressWarnings("ImmutableEnumChecker") // It has no state.
  private final Consumer<Workspace> probe;

  Capability(String need, Consumer<Workspace> probe) {
    this.need = need;
    this.probe = probe;
  }

  /** Tries it out, and says why it cannot be had. */
  public Optional<String> blocker(Workspace workspace) {
    try {
      probe.accept(workspace);
      return Optional.empty();
    } catch (LabException e) {
      workspace.checkOpen();
      String message = String.valueOf(e.getMessage()).replace(workspace.root().toString(), "");
      String cause = Ascii.truncate(message.lines().findFirst().orElse(""), 90, "...");
      return Optional.of(need + " (" + cause + ").");
    }
  }
}
