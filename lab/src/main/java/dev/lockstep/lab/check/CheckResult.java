package dev.lockstep.lab.check;

import com.fasterxml.jackson.annotation.JsonIgnore;
import java.util.List;

/** What one check found. Its components are fields of results.json. */
public record CheckResult(
    String name, @JsonIgnore String description, int violations, List<String> examples) {
  /** One bug can violate a guarantee thousands of times. */
  private static final int MAX_EXAMPLES = 5;

  public CheckResult(String name, String description, List<String> violations) {
    this(name, description, violations.size(), violations.stream().limit(MAX_EXAMPLES).toList());
  }

  public boolean passed() {
    return violations == 0;
  }

  public String outcome() {
    return passed() ? "ok" : "FAILED (" + violations + ")";
  }
}
