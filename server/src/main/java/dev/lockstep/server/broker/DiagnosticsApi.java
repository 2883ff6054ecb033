package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;

import dev.lockstep.api.v1.CollectDiagnosticsRequest;
import dev.lockstep.api.v1.CollectDiagnosticsResponse;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.runtime.diagnostics.DiagnosticFiles;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import java.util.concurrent.CompletableFuture;

/** Gives a node's part of a debug bundle, which needs no quorum. */
public record DiagnosticsApi(
    Dispatcher calls, Router router, MetadataCache metadataCache, DiagnosticFiles files) {
  public CompletableFuture<CollectDiagnosticsResponse> collect(
      Session session, CollectDiagnosticsRequest request, Relay<CollectDiagnosticsResponse> relay) {
    return calls.change(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        request,
        () -> {
          Routing routing = router.routing();
          String member =
              request.getNode().isEmpty() ? routing.self() : router.memberNamed(request.getNode());
          // An answer, since a client would retry an error for as long as the node is down.
          return routing.isSelf(member) || routing.isUp(member)
              ? router.atMember(member, metadataCache, relay, files::collect)
              : CompletableFuture.completedFuture(
                  CollectDiagnosticsResponse.newBuilder().setUnreachable(true).build());
        });
  }
}
