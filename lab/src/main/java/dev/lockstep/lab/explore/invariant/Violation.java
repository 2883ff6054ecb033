package dev.lockstep.lab.explore.invariant;

import com.fasterxml.jackson.annotation.JsonIgnore;
import java.util.Set;

/**
 * An invariant or a checker has failed.
 *
 * @param side the nodes of a quorum that shares none with another; empty unless that is the fault
 */
public record Violation(String name, String detail, @JsonIgnore Set<String> side) {
  public Violation(String name, String detail) {
    this(name, detail, Set.of());
  }

  @Override
  public String toString() {
    return name + ": " + detail;
  }
}
