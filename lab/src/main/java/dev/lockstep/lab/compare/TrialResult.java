package dev.lockstep.lab.compare;

import com.fasterxml.jackson.annotation.JsonIgnore;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.support.Labels;
import java.util.Locale;
import java.util.Optional;
import java.util.StringJoiner;

/**
 * What came of a trial.
 *
 * @param reason why it has no evidence; empty if it ran
 */
public record TrialResult(Trial trial, Status status, String reason, Optional<Evidence> evidence) {
  /** Only one that ran says anything about the system. */
  public enum Status {
    RAN,
    SKIPPED,
    INCONCLUSIVE
  }

  /** Figures from the checkers. They are fields of results.json. */
  public record Evidence(
      @JsonIgnore History history,
      @JsonIgnore Timeline timeline,
      long acknowledged,
      long lost,
      long duplicated,
      long resurrected,
      long abortedServed,
      boolean divergent,
      long longestStallMs) {
    @JsonIgnore
    public boolean hasViolations() {
      return lost + duplicated + resurrected + abortedServed > 0 || divergent;
    }
  }

  static TrialResult of(Trial trial, History history, Timeline timeline) {
    var evidence =
        new Evidence(
            history,
            timeline,
            history.acknowledged().count(),
            Checker.LOST_WRITE.violations(history).size()
                + (long) Checker.LOST_LATEST_VALUE.violations(history).size(),
            Checker.DUPLICATE.violations(history).size(),
            Checker.RESURRECTED_KEY.violations(history).size(),
            Checker.FAILED_WRITE_VISIBLE.violations(history).size(),
            !Checker.REPLICAS_DIFFER.violations(history).isEmpty(),
            history.longestStall());
    return new TrialResult(trial, Status.RAN, "", Optional.of(evidence));
  }

  static TrialResult without(Trial trial, Status status, String reason) {
    return new TrialResult(trial, status, reason, Optional.empty());
  }

  public boolean violatesGuarantees() {
    return trial.isCoveredByGuarantees() && evidence.filter(Evidence::hasViolations).isPresent();
  }

  /** In a few words. */
  public String headline() {
    return evidence.map(TrialResult::headline).orElse(Labels.of(status));
  }

  private static String headline(Evidence found) {
    var parts = new StringJoiner(", ");
    parts.add(String.format(Locale.ROOT, "%,d of %,d lost", found.lost(), found.acknowledged()));
    if (found.duplicated() > 0) {
      parts.add(found.duplicated() + " duplicated");
    }
    if (found.resurrected() > 0) {
      parts.add(found.resurrected() + " deleted key back");
    }
    if (found.abortedServed() > 0) {
      parts.add(found.abortedServed() + " aborted record served");
    }
    if (found.divergent()) {
      parts.add("replicas differ");
    }
    return parts.toString();
  }

  /** What was measured, or why nothing was. */
  public String details() {
    return evidence.map(found -> String.join(" ", found.timeline().findings())).orElse(reason);
  }
}
