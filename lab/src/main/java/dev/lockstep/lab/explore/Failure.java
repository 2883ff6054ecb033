package dev.lockstep.lab.explore;

/**
 * A schedule that broke a promise.
 *
 * @param found as the search came upon it
 * @param shrunk the simplest that failed in the same way
 */
public record Failure(Result found, Result shrunk) {}
