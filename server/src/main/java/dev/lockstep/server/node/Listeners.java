package dev.lockstep.server.node;

import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.listener.grpc.Descriptions;
import dev.lockstep.server.listener.grpc.GrpcListener;
import dev.lockstep.server.listener.grpc.admission.AdmissionInterceptor;
import dev.lockstep.server.listener.http.Endpoints;
import dev.lockstep.server.listener.http.HttpListener;
import dev.lockstep.server.listener.http.console.Console;
import dev.lockstep.server.membership.MembershipService;
import dev.lockstep.server.node.metrics.Metrics;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.server.security.Authenticator;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** Wires the ports that clients and operators use. They are bound before the storage opens. */
final class Listeners {
  private final NodeConfig config;
  private final Lifecycle lifecycle;
  private final Console console;
  private final GrpcListener grpc;

  Listeners(
      NodeConfig config,
      Lifecycle lifecycle,
      Optional<NodeTls> tls,
      Metrics metrics,
      BooleanSupplier isReady) {
    this.config = config;
    this.lifecycle = lifecycle;
    console = new Console(config.name());
    var authenticator = new Authenticator(tls);
    var endpoints = new Endpoints(List.of(metrics.pages(), console.pages()));
    BooleanSupplier isLive = () -> !lifecycle.terminated().isDone();
    lifecycle.bind(
        "--http",
        config.http(),
        () -> new HttpListener(config.http(), tls, authenticator, isLive, isReady, endpoints));
    AdmissionInterceptor admission =
        lifecycle.own(
            new AdmissionInterceptor(
                authenticator,
                config.security().limits(),
                config.tuning().memoryBudgetBytes(),
                metrics::countRefusal));
    grpc =
        lifecycle.bind(
            "--listen",
            config.listen(),
            () -> new GrpcListener(config.listen(), tls, admission, metrics.callMeter()));
  }

  /** Call once all else is open: the listeners close first, so no call meets a closed component. */
  void attach(Cluster cluster, CoordinatorService coordinators) {
    lifecycle.own(console.show(() -> new Descriptions(cluster).overview(coordinators.lags())));
    lifecycle.closeFirst(grpc);
  }

  void serve(
      Cluster cluster,
      ReplicaVerifier verifier,
      MembershipService membership,
      CoordinatorService coordinators) {
    grpc.serve(cluster, verifier, membership, coordinators, config.tuning());
  }

  void markReady(Cluster cluster) {
    grpc.markReady(cluster.metadataCache());
  }
}
