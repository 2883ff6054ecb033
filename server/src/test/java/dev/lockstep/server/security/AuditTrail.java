package dev.lockstep.server.security;

import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.AuditEvent;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/** What a node's audit log has gained. */
public final class AuditTrail {
  private final Admin admin;
  private final String node;
  private long seenChanges;
  private long seenAccess;

  public AuditTrail(Admin admin, String node) {
    this.admin = admin;
    this.node = node;
    var unused = news();
  }

  /** Since the last call. */
  public List<AuditEvent> news() {
    List<AuditEvent> changes =
        admin.audit().changes(node, Instant.EPOCH).skip(seenChanges).toList();
    List<AuditEvent> access = admin.audit().access(node, Instant.EPOCH).skip(seenAccess).toList();
    seenChanges += changes.size();
    seenAccess += access.size();
    return Stream.concat(changes.stream(), access.stream()).toList();
  }
}
