package dev.lockstep.client.admin;

import java.time.Instant;
import java.util.stream.Stream;

/**
 * Reads the audit log, which each node keeps of the calls that it has had. It needs the right admin
 * on the cluster. A stream has the oldest event first, and fetches the next page when it needs it.
 */
public interface AuditAdmin {
  /** The changes that were made, or may have been. */
  Stream<AuditEvent> changes(String node, Instant since);

  /** Refusals, failed changes, sign-ins and their failures. */
  Stream<AuditEvent> access(String node, Instant since);
}
