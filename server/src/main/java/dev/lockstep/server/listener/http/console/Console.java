package dev.lockstep.server.listener.http.console;

import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;

import com.google.protobuf.Message;
import dev.lockstep.api.v1.AbortTransactionRequest;
import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.api.v1.CancelMoveRequest;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.GetRequest;
import dev.lockstep.api.v1.ReadAuditLogRequest;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.api.v1.VerifyRequest;
import dev.lockstep.internal.console.HistoryRequest;
import dev.lockstep.internal.console.ResetPlanRequest;
import dev.lockstep.internal.console.SearchRequest;
import dev.lockstep.internal.console.ViewRequest;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.broker.console.ConsoleApi;
import dev.lockstep.server.listener.http.Response;
import dev.lockstep.server.listener.http.Route;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Every route of the console. Each call decodes a request, calls the broker and encodes. */
public final class Console implements AutoCloseable {
  /** What the calls go to, once the node has a cluster. */
  public record Backend(Broker broker, ConsoleApi views, Relay.Factory relays) {}

  /** One call of a caller that has been admitted. */
  private record Call<Q extends Message>(Backend backend, Session session, Q request) {
    Broker broker() {
      return backend.broker();
    }

    ConsoleApi views() {
      return backend.views();
    }

    <A> A local(BiFunction<Session, Q, A> view) {
      return view.apply(session, request);
    }

    <A> A gathered(GatheredView<Q, A> view) {
      return view.of(session, request, backend.relays());
    }

    <A> A routed(RoutedCall<Q, A> broker) {
      return broker.call(session, request, backend.relays().of(session, request)).join();
    }
  }

  /** A view that may call several other nodes. */
  private interface GatheredView<Q, A> {
    A of(Session session, Q request, Relay.Factory relays);
  }

  /** A call of the broker that may belong at another node. */
  private interface RoutedCall<Q, A> {
    CompletableFuture<A> call(Session session, Q request, Relay<A> relay);
  }

  private final String node;
  private volatile Optional<Backend> backend = Optional.empty();

  public Console(String node) {
    this.node = node;
  }

  public void serve(Backend backend) {
    this.backend = Optional.of(backend);
  }

  public List<Route> routes() {
    var view = ViewRequest.getDefaultInstance();
    return List.of(
        new Route("GET", "/", Route.Kind.FILE, request -> PageFiles.index()),
        new Route("GET", PageFiles.PREFIX + "*", Route.Kind.FILE, PageFiles::file),
        Route.page("/console.json", this::overview),
        new Route("POST", "/api/sign-in", Route.Kind.SIGN_IN, request -> auth().signIn(request)),
        new Route("POST", "/api/sign-out", Route.Kind.SIGN_IN, request -> auth().signOut(request)),
        new Route("GET", "/api/viewer", Route.Kind.READ, request -> auth().viewer(request)),
        get("cluster", view, call -> call.local(call.views().cluster()::overview)),
        get("topics", view, call -> call.local(call.views().topics()::list)),
        get("topic", view, call -> call.local(call.views().topics()::topic)),
        get("partition", view, call -> call.local(call.views().topics()::partition)),
        get("groups", view, call -> call.local(call.views().groups()::list)),
        get("group", view, call -> call.gathered(call.views().groups()::group)),
        get("transactions", view, call -> call.gathered(call.views().transactions()::list)),
        get("transaction", view, call -> call.gathered(call.views().transactions()::transaction)),
        get("record", view, call -> call.gathered(call.views().records()::at)),
        get(
            "history",
            HistoryRequest.getDefaultInstance(),
            call -> call.local(call.views().history()::of)),
        get(
            "reset-plan",
            ResetPlanRequest.getDefaultInstance(),
            call -> call.gathered(call.views().groups()::planReset)),
        get(
            "audit",
            ReadAuditLogRequest.getDefaultInstance(),
            call -> call.routed(call.broker().audit()::read)),
        query(
            "search",
            SearchRequest.getDefaultInstance(),
            call -> call.gathered(call.views().records()::search)),
        query(
            "key",
            GetRequest.getDefaultInstance(),
            call -> call.gathered(call.views().records()::latestOfKey)),
        change(
            "create-topic",
            CreateTopicRequest.getDefaultInstance(),
            call -> call.routed(call.broker().topics()::create)),
        change(
            "alter-topic",
            AlterTopicRequest.getDefaultInstance(),
            call -> call.routed(call.broker().topics()::alter)),
        change(
            "add-partitions",
            AddPartitionsRequest.getDefaultInstance(),
            call -> call.routed(call.broker().topics()::addPartitions)),
        change(
            "reset-group",
            CommitOffsetsRequest.getDefaultInstance(),
            call -> call.routed(call.broker().groups()::commitOffsets)),
        change(
            "abort-transaction",
            AbortTransactionRequest.getDefaultInstance(),
            call -> call.routed(call.broker().transactions()::abort)),
        change(
            "transfer-leader",
            TransferLeaderRequest.getDefaultInstance(),
            call -> call.routed(call.broker().partitions()::transferLeader)),
        change(
            "cancel-move",
            CancelMoveRequest.getDefaultInstance(),
            call -> call.routed(call.broker().placements()::cancelMove)),
        change(
            "verify",
            VerifyRequest.getDefaultInstance(),
            call -> call.local(call.broker().partitions()::verify).join()));
  }

  private <Q extends Message> Route get(String name, Q type, Function<Call<Q>, Message> answer) {
    return api("GET", name, Route.Kind.READ, type, answer);
  }

  /** A read that is posted, so that what users search for stays out of the logs of proxies. */
  private <Q extends Message> Route query(String name, Q type, Function<Call<Q>, Message> answer) {
    return api("POST", name, Route.Kind.READ, type, answer);
  }

  private <Q extends Message> Route change(String name, Q type, Function<Call<Q>, Message> answer) {
    return api("POST", name, Route.Kind.CHANGE, type, answer);
  }

  private <Q extends Message> Route api(
      String method, String name, Route.Kind kind, Q type, Function<Call<Q>, Message> answer) {
    return new Route(
        method,
        "/api/" + name,
        kind,
        request -> {
          Session session = auth().admit(request);
          var call = new Call<>(backend(), session, JsonCodec.decode(request, type));
          return JsonCodec.encode(answer.apply(call));
        });
  }

  private Response overview(Session session) throws IOException {
    return JsonCodec.encode(
        backend().broker().cluster().overview(session).toBuilder().setNode(node));
  }

  private ConsoleAuth auth() {
    return new ConsoleAuth(backend().views());
  }

  private Backend backend() {
    return backend.orElseThrow(
        () ->
            new ApiException(
                REASON_NODE_UNAVAILABLE,
                "Node "
                    + node
                    + " is starting, or is waiting for a cluster. Its log says for what."));
  }

  @Override
  public void close() {
    backend = Optional.empty();
  }
}
