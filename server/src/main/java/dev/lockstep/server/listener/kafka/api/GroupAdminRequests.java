package dev.lockstep.server.listener.kafka.api;

import static dev.lockstep.api.v1.Right.RIGHT_READ;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableSet;
import dev.lockstep.api.v1.DeleteGroupRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.CoordinatorViewApi;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.GroupType;
import org.apache.kafka.common.message.ConsumerGroupDescribeRequestData;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DeleteGroupsResponseData;
import org.apache.kafka.common.message.DeleteGroupsResponseData.DeletableGroupResult;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsResponseData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.ListGroupsResponseData;
import org.apache.kafka.common.message.ListGroupsResponseData.ListedGroup;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetDeleteResponseData;
import org.apache.kafka.common.message.OffsetDeleteResponseData.OffsetDeleteResponsePartition;
import org.apache.kafka.common.message.OffsetDeleteResponseData.OffsetDeleteResponseTopic;
import org.apache.kafka.common.protocol.Errors;

/** ListGroups, DescribeGroups, ConsumerGroupDescribe, DeleteGroups and OffsetDelete. */
record GroupAdminRequests(Broker broker) {
  /** Before it, DescribeGroups calls a group that it does not know dead. */
  private static final short FIRST_WITH_NOT_FOUND = 6;

  CompletableFuture<ListGroupsResponseData> list(Call<ListGroupsRequestData> call) {
    return broker
        .coordinatorViews()
        .groups(call.session())
        .thenApply(
            groups ->
                new ListGroupsResponseData()
                    .setGroups(
                        groups.stream()
                            .map(
                                group ->
                                    new ListedGroup()
                                        .setGroupId(group.getName())
                                        .setProtocolType(GroupDescriptions.protocolTypeOf(group))
                                        .setGroupState(GroupDescriptions.stateOf(group).toString())
                                        .setGroupType(
                                            Ascii.toLowerCase(
                                                GroupDescriptions.typeOf(group).toString())))
                            .filter(
                                group ->
                                    passes(call.request().statesFilter(), group.groupState())
                                        && passes(call.request().typesFilter(), group.groupType()))
                            .toList()));
  }

  private static boolean passes(List<String> filter, String value) {
    return filter.isEmpty()
        || filter.stream().anyMatch(wanted -> wanted.strip().equalsIgnoreCase(value));
  }

  CompletableFuture<DescribeGroupsResponseData> describeClassic(
      Call<DescribeGroupsRequestData> call) {
    var response = new DescribeGroupsResponseData();
    var parts = new Parts(Scope.GROUP);
    for (String name : ImmutableSet.copyOf(call.request().groups())) {
      var answer = new DescribeGroupsResponseData.DescribedGroup().setGroupId(name);
      response.groups().add(answer);
      parts.add(
          () ->
              find(call, name, GroupType.CLASSIC)
                  .thenAccept(
                      group -> {
                        GroupDescriptions.describeClassic(group, answer);
                        if (call.request().includeAuthorizedOperations()) {
                          answer.setAuthorizedOperations(
                              AuthorizedOperations.onGroup(call.session().caller(), name));
                        }
                      }),
          (code, message) -> {
            boolean unknown = code == Errors.GROUP_ID_NOT_FOUND.code();
            answer.setGroupState(unknown ? GroupState.DEAD.toString() : "");
            if (call.version() >= FIRST_WITH_NOT_FOUND) {
              answer.setErrorCode(code).setErrorMessage(message);
            } else if (!unknown) {
              answer.setErrorCode(code);
            }
          });
    }
    return parts.thenRespond(response);
  }

  CompletableFuture<ConsumerGroupDescribeResponseData> describeConsumer(
      Call<ConsumerGroupDescribeRequestData> call) {
    var response = new ConsumerGroupDescribeResponseData();
    var parts = new Parts(Scope.GROUP);
    for (String name : ImmutableSet.copyOf(call.request().groupIds())) {
      var answer = new ConsumerGroupDescribeResponseData.DescribedGroup().setGroupId(name);
      response.groups().add(answer);
      parts.add(
          () ->
              find(call, name, GroupType.CONSUMER)
                  .thenAccept(
                      group -> {
                        GroupDescriptions.describeConsumer(group, answer);
                        if (call.request().includeAuthorizedOperations()) {
                          answer.setAuthorizedOperations(
                              AuthorizedOperations.onGroup(call.session().caller(), name));
                        }
                      }),
          (code, message) -> answer.setErrorCode(code).setErrorMessage(message));
    }
    return parts.thenRespond(response);
  }

  private CompletableFuture<CoordinatorViewApi.Group> find(
      Call<?> call, String name, GroupType type) {
    checkName(name);
    return broker
        .coordinatorViews()
        .group(call.session(), name)
        .thenApply(
            found ->
                found
                    .filter(group -> GroupDescriptions.typeOf(group.row()) == type)
                    .orElseThrow(
                        () ->
                            Errors.GROUP_ID_NOT_FOUND.exception(
                                found.isEmpty()
                                    ? "There is no group " + UserText.quote(name) + "."
                                    : "Group " + UserText.quote(name) + " is of another type.")));
  }

  private static void checkName(String group) {
    KafkaErrors.check(Errors.INVALID_GROUP_ID, () -> Coordination.checkName("group name", group));
  }

  CompletableFuture<DeleteGroupsResponseData> delete(Call<DeleteGroupsRequestData> call) {
    var response = new DeleteGroupsResponseData();
    var parts = new Parts(Scope.GROUP);
    for (String name : ImmutableSet.copyOf(call.request().groupsNames())) {
      var answer = new DeletableGroupResult().setGroupId(name);
      response.results().add(answer);
      parts.add(
          () -> {
            checkName(name);
            return broker
                .groups()
                .delete(
                    call.session(),
                    DeleteGroupRequest.newBuilder().setGroup(name).build(),
                    Relay.none())
                .thenAccept(deleted -> {});
          },
          (code, message) -> answer.setErrorCode(code).setErrorMessage(message));
    }
    return parts.thenRespond(response);
  }

  CompletableFuture<OffsetDeleteResponseData> deleteOffsets(Call<OffsetDeleteRequestData> call) {
    String group = call.request().groupId();
    checkName(group);
    List<Position> partitions =
        call.request().topics().stream()
            .flatMap(
                topic ->
                    topic.partitions().stream()
                        .map(
                            partition ->
                                TopicIds.partition(topic.name(), partition.partitionIndex())))
            .distinct()
            .toList();
    return broker
        .topology()
        .refusals(call.session(), RIGHT_READ, partitions)
        .thenCompose(
            refusals ->
                broker
                    .kafkaOffsets()
                    .delete(
                        call.session(),
                        group,
                        partitions.stream().filter(at -> !refusals.containsKey(at)).toList())
                    .thenApply(stillRead -> deleted(partitions, refusals, stillRead)));
  }

  private static OffsetDeleteResponseData deleted(
      List<Position> partitions, Map<Position, ApiException> refusals, Set<String> stillRead) {
    var response = new OffsetDeleteResponseData();
    Parts.byKey(partitions, Position::getTopic)
        .forEach(
            (topic, ofTopic) -> {
              var results = new OffsetDeleteResponseTopic().setName(topic);
              response.topics().add(results);
              for (Position at : ofTopic) {
                ApiException refusal = refusals.get(at);
                Errors error =
                    stillRead.contains(topic) ? Errors.GROUP_SUBSCRIBED_TO_TOPIC : Errors.NONE;
                results
                    .partitions()
                    .add(
                        new OffsetDeleteResponsePartition()
                            .setPartitionIndex(at.getPartition())
                            .setErrorCode(
                                (refusal == null ? error : KafkaErrors.of(refusal, Scope.PARTITION))
                                    .code()));
              }
            });
    return response;
  }
}
