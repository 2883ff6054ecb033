package dev.lockstep.lab.compare;

import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.rig.Belief;
import dev.lockstep.lab.rig.Rig;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What was done and found in a trial, beside its history. */
public final class Timeline {
  /** A fault or a remedy, at a time in the history's milliseconds. */
  public record Event(long at, String what) {}

  /**
   * Every replica's log at one moment.
   *
   * @param served whether the logs are what consumers get, and not what the files hold
   */
  public record Picture(
      long at, String caption, boolean served, Optional<Belief> belief, List<Log> logs) {}

  /** One replica. Its state is a word, such as "down". */
  public record Log(String node, String state, List<Rig.Stored> records) {}

  private final Recorder recorder;
  private final List<Event> events = new ArrayList<>();
  private final List<Picture> pictures = new ArrayList<>();
  private final List<String> findings = new ArrayList<>();

  Timeline(Recorder recorder) {
    this.recorder = recorder;
  }

  long now() {
    return recorder.now();
  }

  void event(String what) {
    events.add(new Event(now(), what));
  }

  void add(Picture picture) {
    pictures.add(picture);
  }

  /** A measured answer to the scenario's question, as a sentence. */
  void find(String finding) {
    findings.add(finding);
  }

  public List<Event> events() {
    return events;
  }

  public List<Picture> pictures() {
    return pictures;
  }

  public List<String> findings() {
    return findings;
  }
}
