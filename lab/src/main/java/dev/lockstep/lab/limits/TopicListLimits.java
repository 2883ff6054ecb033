package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.GetRoutesRequest;
import dev.lockstep.api.v1.ListTopicsRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.TopicRoute;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** The topics in a {@code GetRoutes} and in a page of {@code ListTopics}. A write creates one. */
final class TopicListLimits implements Limit {
  private static final int ROUTES = Limits.MAX_TOPICS_PER_ROUTE_REQUEST;
  private static final int PAGE = 1000;

  private final LimitCluster cluster;
  private final List<String> names = new ArrayList<>();

  TopicListLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    names.addAll(WideTopics.namesOf(cluster.wide.widest()));
    cluster.awaitHealthy();
  }

  @Override
  public void write(int round) {
    names.add(0, cluster.topics.create("listed-" + round).getName());
    verify();
  }

  @Override
  public void exceed() {
    cluster.grpc.expectRefusal(
        LogGrpc.getGetRoutesMethod(), routesOf(ROUTES + 1), REASON_TOO_LARGE, ROUTES);
  }

  @Override
  public void verify() {
    List<TopicRoute> routes =
        cluster.grpc.call(LogGrpc.getGetRoutesMethod(), routesOf(ROUTES)).getTopicsList();
    Checks.expectCount(
        routes.stream().filter(route -> route.getPartitionsCount() > 0).count(), ROUTES, "routes");
    Checks.expectCount(
        cluster
            .grpc
            .call(AdminGrpc.getListTopicsMethod(), ListTopicsRequest.getDefaultInstance())
            .getTopicsCount(),
        PAGE,
        "topics in a page");
    Set<String> listed =
        cluster.admin().listTopics().stream()
            .map(topic -> topic.name())
            .collect(Collectors.toSet());
    Checks.expect(listed.containsAll(names), "the pages to have every topic");
  }

  private GetRoutesRequest routesOf(int count) {
    return GetRoutesRequest.newBuilder().addAllTopics(names.subList(0, count)).build();
  }
}
