package dev.lockstep.server.broker;

/** An answer that counts against its caller's quota. Run {@code release} once, when it is sent. */
public record Charged<T>(T value, Runnable release) {}
