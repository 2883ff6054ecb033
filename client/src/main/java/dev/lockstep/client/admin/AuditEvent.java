package dev.lockstep.client.admin;

import java.time.Instant;

/**
 * One line of a node's audit log. What does not apply is empty.
 *
 * @param outcome "changed", "unknown", "failed", "refused", "sign-in-failed", "signed-in" or
 *     "signed-out"
 * @param source the IP address that the call came from
 * @param protocol "grpc", "kafka" or "http"; "forwarded" if another node passed the call on
 * @param request what a change asked for
 * @param detail the cause of a failure, or what a change resulted in
 * @param count how many events the line stands for; it shows the last of them
 */
public record AuditEvent(
    Instant time,
    String node,
    String outcome,
    String caller,
    String source,
    String protocol,
    String action,
    String request,
    String detail,
    int count) {}
