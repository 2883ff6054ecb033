package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;

import dev.lockstep.api.v1.ReadAuditLogRequest;
import dev.lockstep.api.v1.ReadAuditLogResponse;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.UserText;
import java.util.Comparator;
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
                : router.atMember(memberNamed(request.getNode()), metadataCache, relay, here));
  }

  /** While a node's disk is being replaced, two members have its name. */
  private String memberNamed(String node) {
    return metadataCache.current().members().keySet().stream()
        .filter(member -> MemberIds.nameOf(member).equals(node))
        .max(
            Comparator.comparing(
                member -> router.routing().isSelf(member) || router.routing().isUp(member)))
        .orElseThrow(
            () -> ApiErrors.invalid("The cluster has no node " + UserText.quote(node) + "."));
  }
}
