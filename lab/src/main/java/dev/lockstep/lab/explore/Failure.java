package dev.lockstep.lab.explore;

/**
 * A schedule that violated a guarantee.
 *
 * @param found as the search came upon it
 * @param shrunk the simplest that failed in the same way
 */
public record Failure(ScheduleResult found, ScheduleResult shrunk) {}
