package dev.lockstep.lab.compare;

import dev.lockstep.lab.driver.PartitionDriver.StoredRecord;
import dev.lockstep.lab.driver.ReplicaView;
import dev.lockstep.lab.history.Recorder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What was done and found in a trial, beside its history, whose milliseconds it counts in. */
public record Timeline(
    Recorder recorder,
    List<Intervention> actions,
    List<LogCapture> captures,
    List<String> findings) {
  /** A fault or a remedy. Its components are fields of results.json. */
  public record Intervention(long at, String what) {}

  /**
   * Every replica's log at one moment.
   *
   * @param served whether the logs are what consumers get, and not what the files hold
   */
  public record LogCapture(
      long at, String caption, boolean served, Optional<ReplicaView> view, List<ReplicaLog> logs) {}

  /** One replica. Its state is a word, such as "down". */
  public record ReplicaLog(String node, String state, List<StoredRecord> records) {}

  Timeline(Recorder recorder) {
    this(recorder, new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
  }

  void addAction(String what) {
    actions.add(new Intervention(recorder.now(), what));
  }

  void capture(String caption, boolean served, Optional<ReplicaView> view, List<ReplicaLog> logs) {
    captures.add(new LogCapture(recorder.now(), caption, served, view, logs));
  }

  /** A measured answer to the scenario's question, as a sentence. */
  void addFinding(String finding) {
    findings.add(finding);
  }
}
