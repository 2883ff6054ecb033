package dev.lockstep.server.node;

import com.google.common.net.HostAndPort;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.console.ConsoleApi;
import dev.lockstep.server.listener.grpc.GrpcListener;
import dev.lockstep.server.listener.http.Endpoints;
import dev.lockstep.server.listener.http.HttpListener;
import dev.lockstep.server.listener.http.Route;
import dev.lockstep.server.listener.http.SiteGuard;
import dev.lockstep.server.listener.http.console.Console;
import dev.lockstep.server.listener.kafka.KafkaListener;
import dev.lockstep.server.node.metrics.Metrics;
import dev.lockstep.server.runtime.config.DescriptorBudget;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.server.security.AccessControl;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** Wires the ports that clients and operators use. They are bound before the storage opens. */
final class Listeners {
  private final NodeConfig config;
  private final Lifecycle lifecycle;
  private final Console console;
  private final GrpcListener grpc;
  private final Optional<KafkaListener> kafka;

  Listeners(
      NodeConfig config,
      Lifecycle lifecycle,
      Optional<NodeTls> tls,
      AccessControl access,
      Metrics metrics,
      BooleanSupplier isReady) {
    this.config = config;
    this.lifecycle = lifecycle;
    console = new Console(config.name());
    var routes = new ArrayList<>(console.routes());
    metrics.pages().forEach((path, page) -> routes.add(Route.page(path, page)));
    var endpoints = new Endpoints(routes, access, new SiteGuard(config.hostNames()));
    BooleanSupplier isLive = () -> !lifecycle.terminated().isDone();
    lifecycle.bind(
        "--http",
        config.http(),
        () -> new HttpListener(config.http(), tls, isLive, isReady, endpoints));
    List<HostAndPort> kafkaPorts = config.kafka().listen();
    int sockets = DescriptorBudget.ofProcess().ofEachProtocol(!kafkaPorts.isEmpty());
    grpc =
        lifecycle.bind(
            "--listen",
            config.listen(),
            () -> new GrpcListener(config.listen(), tls, access, sockets));
    kafka =
        kafkaPorts.isEmpty()
            ? Optional.empty()
            : Optional.of(lifecycle.own(new KafkaListener(tls, access, sockets)));
    for (HostAndPort address : kafkaPorts) {
      lifecycle.bind(
          "--kafka-listen",
          address,
          () -> kafka.orElseThrow().bind(address, kafkaPorts.indexOf(address)));
    }
  }

  /** Call once all else is open: the listeners close first, so no call meets a closed component. */
  void attach() {
    lifecycle.own(console);
    lifecycle.closeFirst(grpc);
    kafka.ifPresent(lifecycle::closeFirst);
  }

  void serve(Broker broker, ConsoleApi views) {
    grpc.serve(broker, config.tuning().requestTimeout());
    console.serve(new Console.Backend(broker, views, grpc.relays()));
  }

  /**
   * Kafka's clients take a node's word on who leads, so it speaks to them only once its metadata is
   * current.
   */
  void markReady(Broker broker) {
    grpc.markReady();
    kafka.ifPresent(port -> port.serve(broker, grpc.relays(), config.kafka().autoCreateTopics()));
  }
}
