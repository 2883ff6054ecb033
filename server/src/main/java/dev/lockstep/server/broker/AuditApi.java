package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;

import dev.lockstep.api.v1.ReadAuditLogRequest;
import dev.lockstep.api.v1.ReadAuditLogResponse;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Reads a node's audit log, which needs no quorum. */
public record AuditApi(Dispatcher calls, Router router, MetadataCache metadataCache) {
  public CompletableFuture<ReadAuditLogResponse> read(
      Session session, ReadAuditLogRequest request, Relay<ReadAuditLogResponse> relay) {
    Supplier<CompletableFuture<ReadAuditLogResponse>> here =
        () -> session.audit().read(request, session.quota().threads());
    return calls.read(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        () ->
            request.getNode().isEmpty()
                ? here.get()
                : router.atMember(
                    router.memberNamed(request.getNode()), metadataCache, relay, here));
  }
}
