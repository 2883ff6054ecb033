package dev.lockstep.server.listener.kafka.api;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Ascii;
import com.google.common.base.Strings;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.internal.state.ClassicAssignment;
import dev.lockstep.internal.state.ClassicGroup;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.KafkaClient;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.server.broker.ClassicGroupApi;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.HeartbeatResponseData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.JoinGroupResponseData.JoinGroupResponseMember;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData.MemberIdentity;
import org.apache.kafka.common.message.LeaveGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupResponseData.MemberResponse;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** JoinGroup, SyncGroup, Heartbeat and LeaveGroup. */
record ClassicGroupRequests(ClassicGroupApi groups) {
  /** From here on a new member is told its id, and joins again with it. */
  private static final short FIRST_TO_ASK_FOR_ID = 4;

  private static final short FIRST_TO_SKIP_ASSIGNMENT = 9;

  static MemberRef memberOf(
      String group, String memberId, @Nullable String instanceId, int generation) {
    KafkaErrors.check(Errors.INVALID_GROUP_ID, () -> Coordination.checkName("group name", group));
    return MemberRef.newBuilder()
        .setGroup(group)
        .setMemberId(memberId)
        .setInstanceId(Strings.nullToEmpty(instanceId))
        .setGeneration(generation)
        .build();
  }

  static KafkaClient clientOf(Call<?> call, MemberRef member, int rebalanceTimeoutMs) {
    return KafkaClient.newBuilder()
        .setClientId(Ascii.truncate(call.clientId(), Coordination.MAX_NAME_LENGTH, "..."))
        .setHost("/" + call.client().host())
        .setInstanceId(member.getInstanceId())
        .setRebalanceTimeoutMs(rebalanceTimeoutMs)
        .build();
  }

  CompletableFuture<JoinGroupResponseData> join(Call<JoinGroupRequestData> call) {
    JoinGroupRequestData request = call.request();
    MemberRef sent = memberOf(request.groupId(), request.memberId(), request.groupInstanceId(), -1);
    KafkaErrors.check(
        Errors.INVALID_SESSION_TIMEOUT,
        () -> ClassicGroupApi.checkSessionTimeout(request.sessionTimeoutMs()));
    ClassicMember member = decode(call, sent);
    CompletableFuture<JoinGroupResponseData> answer =
        !request.memberId().isEmpty()
            ? join(call, member)
            : groups
                .issueMemberId(call.session(), member, request.protocolType())
                .thenApply(call.client().members()::add)
                .thenCompose(
                    id ->
                        call.version() >= FIRST_TO_ASK_FOR_ID && sent.getInstanceId().isEmpty()
                            ? completedFuture(refusal(call, id, Errors.MEMBER_ID_REQUIRED))
                            : join(call, member.toBuilder().setId(id).build()));
    return answer.exceptionally(
        failure -> {
          Errors error = KafkaErrors.of(failure, Scope.GROUP);
          return refusal(
              call,
              request.memberId(),
              error == Errors.POLICY_VIOLATION ? Errors.GROUP_MAX_SIZE_REACHED : error);
        });
  }

  private CompletableFuture<JoinGroupResponseData> join(
      Call<JoinGroupRequestData> call, ClassicMember member) {
    return groups
        .join(call.session(), member, call.request().protocolType())
        .thenApply(generation -> encode(generation, member.getId(), call.version()));
  }

  private static ClassicMember decode(Call<JoinGroupRequestData> call, MemberRef sent) {
    JoinGroupRequestData request = call.request();
    int rebalanceTimeoutMs =
        request.rebalanceTimeoutMs() < 0
            ? request.sessionTimeoutMs()
            : request.rebalanceTimeoutMs();
    ClassicMember.Builder member =
        ClassicMember.newBuilder()
            .setGroup(request.groupId())
            .setId(request.memberId())
            .setClient(clientOf(call, sent, rebalanceTimeoutMs))
            .setSessionTimeoutMs(request.sessionTimeoutMs());
    request
        .protocols()
        .forEach(
            protocol ->
                member
                    .addProtocolsBuilder()
                    .setName(protocol.name())
                    .setMetadata(UnsafeByteOperations.unsafeWrap(protocol.metadata())));
    if (request.protocolType().equals(ConsumerMetadata.PROTOCOL_TYPE)
        && !request.protocols().isEmpty()) {
      member.addAllTopics(
          ConsumerMetadata.topicsOf(request.protocols().iterator().next().metadata()));
    }
    return member.build();
  }

  private static JoinGroupResponseData refusal(Call<?> call, String memberId, Errors error) {
    return new JoinGroupResponseData()
        .setErrorCode(error.code())
        .setMemberId(memberId)
        .setProtocolName(call.version() >= 7 ? null : "");
  }

  private static JoinGroupResponseData encode(
      ClassicGroupApi.Generation generation, String memberId, short version) {
    ClassicGroup group = generation.group();
    var response =
        new JoinGroupResponseData()
            .setGenerationId(group.getGeneration())
            .setProtocolType(group.getProtocolType())
            .setProtocolName(group.getProtocol())
            .setLeader(group.getLeader())
            .setMemberId(memberId);
    // A static leader has returned. An older one is kept from assigning by not being told that it
    // leads.
    if (generation.isStable() && group.getLeader().equals(memberId)) {
      if (version < FIRST_TO_SKIP_ASSIGNMENT) {
        return response.setLeader("");
      }
      response.setSkipAssignment(true);
    }
    for (ClassicMember member : generation.members()) {
      response
          .members()
          .add(
              new JoinGroupResponseMember()
                  .setMemberId(member.getId())
                  .setGroupInstanceId(Strings.emptyToNull(member.getClient().getInstanceId()))
                  .setMetadata(metadataOf(member, group)));
    }
    return response;
  }

  /** For the protocol that the group has chosen. */
  static byte[] metadataOf(ClassicMember member, ClassicGroup group) {
    return member.getProtocolsList().stream()
        .filter(protocol -> protocol.getName().equals(group.getProtocol()))
        .findFirst()
        .map(ClassicMember.Protocol::getMetadata)
        .orElse(ByteString.EMPTY)
        .toByteArray();
  }

  CompletableFuture<SyncGroupResponseData> sync(Call<SyncGroupRequestData> call) {
    SyncGroupRequestData request = call.request();
    boolean mayBeConsumers =
        request.protocolType() == null
            || request.protocolType().equals(ConsumerMetadata.PROTOCOL_TYPE);
    List<ClassicAssignment> assignments =
        request.assignments().stream()
            .map(
                sent ->
                    ClassicAssignment.newBuilder()
                        .setMemberId(sent.memberId())
                        .setOpaque(UnsafeByteOperations.unsafeWrap(sent.assignment()))
                        .addAllTopics(
                            mayBeConsumers
                                ? ConsumerMetadata.partitionsOf(sent.assignment())
                                : List.of())
                        .build())
            .toList();
    return groups
        .sync(
            call.session(),
            memberOf(
                request.groupId(),
                request.memberId(),
                request.groupInstanceId(),
                request.generationId()),
            assignments)
        .thenApply(
            generation -> {
              ClassicGroup group = generation.group();
              if ((request.protocolType() != null
                      && !request.protocolType().equals(group.getProtocolType()))
                  || (request.protocolName() != null
                      && !request.protocolName().equals(group.getProtocol()))) {
                throw Errors.INCONSISTENT_GROUP_PROTOCOL.exception();
              }
              return new SyncGroupResponseData()
                  .setProtocolType(group.getProtocolType())
                  .setProtocolName(group.getProtocol())
                  .setAssignment(
                      generation.members().get(0).getAssignment().getOpaque().toByteArray());
            });
  }

  CompletableFuture<HeartbeatResponseData> heartbeat(Call<HeartbeatRequestData> call) {
    HeartbeatRequestData request = call.request();
    return groups
        .heartbeat(
            call.session(),
            memberOf(
                request.groupId(),
                request.memberId(),
                request.groupInstanceId(),
                request.generationId()))
        .thenApply(alive -> new HeartbeatResponseData());
  }

  CompletableFuture<LeaveGroupResponseData> leave(Call<LeaveGroupRequestData> call) {
    LeaveGroupRequestData request = call.request();
    if (call.version() < 3) {
      return leaveOrRemove(call, request.memberId(), null)
          .thenApply(left -> new LeaveGroupResponseData());
    }
    return Futures.all(request.members().stream().map(member -> leave(call, member)).toList())
        .thenApply(new LeaveGroupResponseData()::setMembers);
  }

  /** A refusal that is not about the member fails the whole request. */
  private CompletableFuture<MemberResponse> leave(
      Call<LeaveGroupRequestData> call, MemberIdentity member) {
    return leaveOrRemove(call, member.memberId(), member.groupInstanceId())
        .handle(
            (left, failure) -> {
              Errors error = failure == null ? Errors.NONE : KafkaErrors.of(failure, Scope.GROUP);
              if (error != Errors.UNKNOWN_MEMBER_ID && error != Errors.FENCED_INSTANCE_ID) {
                error.maybeThrow();
              }
              return new MemberResponse()
                  .setMemberId(member.memberId())
                  .setGroupInstanceId(member.groupInstanceId())
                  .setErrorCode(error.code());
            });
  }

  private CompletableFuture<Void> leaveOrRemove(
      Call<LeaveGroupRequestData> call, String memberId, @Nullable String instanceId) {
    MemberRef member = memberOf(call.request().groupId(), memberId, instanceId, -1);
    return call.client().members().contains(memberId)
        ? groups.leave(call.session(), member)
        : groups.remove(call.session(), member);
  }
}
