package dev.lockstep.server.broker.console;

import static dev.lockstep.api.v1.Isolation.ISOLATION_COMMITTED;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import com.google.common.collect.Multimaps;
import dev.lockstep.api.v1.DescribeGroupRequest;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.GroupSummary;
import dev.lockstep.internal.console.GroupView;
import dev.lockstep.internal.console.GroupsView;
import dev.lockstep.internal.console.MemberRow;
import dev.lockstep.internal.console.ResetPlan;
import dev.lockstep.internal.console.ResetPlanRequest;
import dev.lockstep.internal.console.ViewRequest;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.broker.FetchApi;
import dev.lockstep.server.broker.GroupApi;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.coordinator.GroupDescription;
import dev.lockstep.server.coordinator.GroupLister;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** Consumer groups of either protocol, and where a reset would put one. */
public record GroupViews(
    BlockingCalls calls,
    MetadataCache metadataCache,
    GroupApi groups,
    FetchApi fetch,
    GroupLister lister) {

  /**
   * Those that the caller may describe. Unlike the API's list, it makes do without a coordinator.
   */
  public GroupsView list(Session session, ViewRequest request) {
    return calls.read(session, Permission.ANY_RULE, () -> list(session.caller(), request));
  }

  private GroupsView list(Caller caller, ViewRequest request) {
    GroupLister.Listing all = lister.available().join();
    Rows<GroupSummary> rows =
        Rows.of(
            all.groups().stream()
                .filter(group -> caller.mayDescribe(RESOURCE_KIND_GROUP, group.getName()))
                .toList(),
            request);
    return GroupsView.newBuilder()
        .setIncomplete(!all.complete())
        .addAllGroups(rows.page())
        .setPaging(rows.paging())
        .build();
  }

  public GroupView group(Session session, ViewRequest request, Relay.Factory relays) {
    String name = request.getName();
    return calls.read(
        session,
        Permission.toDescribe(RESOURCE_KIND_GROUP, name),
        () ->
            viewOf(describe(session, name, relays), request)
                .setMayReset(session.caller().may(RIGHT_WRITE, RESOURCE_KIND_GROUP, name))
                .build());
  }

  private DescribeGroupResponse describe(Session session, String name, Relay.Factory relays) {
    DescribeGroupResponse.Builder whole = DescribeGroupResponse.newBuilder();
    do {
      var request =
          DescribeGroupRequest.newBuilder()
              .setGroup(name)
              .setPageToken(whole.getNextPageToken())
              .build();
      whole
          .clearNextPageToken()
          .mergeFrom(groups.describe(session, request, relays.of(session, request)).join());
    } while (!whole.getNextPageToken().isEmpty());
    return whole.build();
  }

  private static GroupView.Builder viewOf(DescribeGroupResponse group, ViewRequest request) {
    List<DescribeGroupResponse.Partition> partitions = group.getPartitionsList();
    Rows<DescribeGroupResponse.Partition> rows = Rows.of(partitions, request);
    var owned = Multimaps.index(partitions, DescribeGroupResponse.Partition::getOwner);
    List<MemberRow> members =
        group.getMembersList().stream()
            .map(member -> rowOf(member, owned.get(member.getMemberId())))
            .sorted(Comparator.comparingLong(MemberRow::getLag).reversed())
            .toList();
    Set<String> owners =
        rows.page().stream()
            .map(DescribeGroupResponse.Partition::getOwner)
            .collect(Collectors.toSet());
    GroupView.Builder view = GroupView.newBuilder();
    for (MemberRow member : members) {
      if (view.getMembersCount() < Rows.PAGE_SIZE
          || owners.contains(member.getMember().getMemberId())) {
        view.addMembers(member);
      }
    }
    return view.setSummary(GroupDescription.summarize(request.getName(), group, any -> true))
        .addAllTopics(
            partitions.stream().map(DescribeGroupResponse.Partition::getTopic).distinct().toList())
        .addAllPartitions(rows.page())
        .setPaging(rows.paging());
  }

  private static MemberRow rowOf(
      DescribeGroupResponse.Member member, List<DescribeGroupResponse.Partition> owned) {
    MemberRow.Builder row = MemberRow.newBuilder().setMember(member).setPartitions(owned.size());
    if (owned.stream().allMatch(DescribeGroupResponse.Partition::hasLag)) {
      row.setLag(owned.stream().mapToLong(DescribeGroupResponse.Partition::getLag).sum());
    }
    return row.build();
  }

  /** {@link GroupApi#commitOffsets} carries it out. */
  public ResetPlan planReset(Session session, ResetPlanRequest request, Relay.Factory relays) {
    return calls.read(
        session,
        Permission.toDescribe(RESOURCE_KIND_GROUP, request.getGroup())
            .and(Permission.toDescribe(RESOURCE_KIND_TOPIC, request.getTopic())),
        () -> plan(session, request, relays));
  }

  private ResetPlan plan(Session session, ResetPlanRequest request, Relay.Factory relays) {
    TopicRecord topic = metadataCache.lookUp(known -> known.topic(request.getTopic(), "")).join();
    List<Partition> partitions =
        request.hasPartition()
            ? List.of(new Partition(topic, request.getPartition()))
            : Partition.of(topic);
    Map<Integer, Long> committed =
        describe(session, request.getGroup(), relays).getPartitionsList().stream()
            .filter(each -> each.getTopic().equals(topic.getName()) && each.hasOffset())
            .collect(Collectors.toMap(each -> each.getPartition(), each -> each.getOffset()));
    List<Long> targets =
        BlockingCalls.forEach(partitions, partition -> target(session, partition, request, relays));
    ResetPlan.Builder plan = ResetPlan.newBuilder();
    for (int index = 0; index < partitions.size(); index++) {
      Partition partition = partitions.get(index);
      ResetPlan.Step.Builder step =
          plan.addStepsBuilder().setTo(RecordReader.positionOf(partition, targets.get(index)));
      Optional.ofNullable(committed.get(partition.number())).ifPresent(step::setFrom);
    }
    return plan.build();
  }

  private CompletableFuture<Long> target(
      Session session, Partition partition, ResetPlanRequest request, Relay.Factory relays) {
    if (request.hasOffset()) {
      return CompletableFuture.completedFuture(request.getOffset());
    }
    GetOffsetRequest.Builder wanted = GetOffsetRequest.newBuilder().setKind(request.getKind());
    if (request.hasTimestampMs()) {
      wanted.setTimestampMs(request.getTimestampMs());
    }
    return new RecordReader(fetch, session, relays, ISOLATION_COMMITTED).offset(partition, wanted);
  }
}
