package dev.lockstep.server.listener.kafka.api;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.collect.Multimaps;
import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.server.broker.ConsumerGroupApi;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.protocol.Errors;

/** ConsumerGroupHeartbeat, of KIP-848. */
record ConsumerGroupRequests(ConsumerGroupApi groups) {
  static final String ASSIGNOR = "uniform";

  /** RE2 expands counted repetitions, so a short pattern could take much memory. */
  private static final Pattern REPETITION = Pattern.compile("\\{\\d+(,\\d*)?\\}");

  private static final int MAX_REGEX_SIZE = 100_000;

  CompletableFuture<ConsumerGroupHeartbeatResponseData> heartbeat(
      Call<ConsumerGroupHeartbeatRequestData> call) {
    ConsumerGroupHeartbeatRequestData request = call.request();
    check(request, call.version());
    String id = request.memberId().isEmpty() ? Uuid.randomUuid().toString() : request.memberId();
    MemberRef member =
        ClassicGroupRequests.memberOf(
            request.groupId(), id, request.instanceId(), request.memberEpoch());
    var heartbeat =
        new ConsumerGroupApi.Heartbeat(
            member,
            ClassicGroupRequests.clientOf(call, member, request.rebalanceTimeoutMs()),
            Optional.ofNullable(request.subscribedTopicNames()),
            Optional.ofNullable(request.subscribedTopicRegex()),
            Optional.ofNullable(request.topicPartitions()).map(ConsumerGroupRequests::decode));
    return groups
        .heartbeat(call.session(), heartbeat)
        .thenApply(
            answer ->
                new ConsumerGroupHeartbeatResponseData()
                    .setMemberId(id)
                    .setMemberEpoch(answer.epoch())
                    .setHeartbeatIntervalMs(answer.intervalMs())
                    .setAssignment(
                        answer.assignment().map(ConsumerGroupRequests::encode).orElse(null)))
        .exceptionally(
            failure ->
                new ConsumerGroupHeartbeatResponseData()
                    .setErrorCode(errorOf(failure, call).code())
                    .setErrorMessage(KafkaErrors.messageOf(failure)));
  }

  private static void check(ConsumerGroupHeartbeatRequestData request, short version) {
    boolean joins = request.memberEpoch() == 0;
    if (request.memberId().isEmpty() && (!joins || version > 0)) {
      throw Errors.INVALID_REQUEST.exception("Give a member id.");
    } else if (request.memberEpoch() < -2) {
      throw Errors.INVALID_REQUEST.exception("The member epoch cannot be below -2.");
    } else if (joins
        && (request.rebalanceTimeoutMs() < 0
            || request.topicPartitions() == null
            || !request.topicPartitions().isEmpty()
            || (request.subscribedTopicNames() == null
                && request.subscribedTopicRegex() == null))) {
      throw Errors.INVALID_REQUEST.exception(
          "To join, give a rebalance timeout, a subscription and an empty list of partitions.");
    } else if (request.serverAssignor() != null && !request.serverAssignor().equals(ASSIGNOR)) {
      throw Errors.UNSUPPORTED_ASSIGNOR.exception(
          "The only assignor is " + ASSIGNOR + ". For another, set group.protocol to classic.");
    }
    Optional.ofNullable(request.subscribedTopicRegex())
        .ifPresent(ConsumerGroupRequests::checkRegex);
  }

  private static void checkRegex(String regex) {
    double size = regex.length();
    for (var repetition = REPETITION.matcher(regex); repetition.find(); ) {
      size *=
          Splitter.on(CharMatcher.anyOf("{,}"))
              .omitEmptyStrings()
              .splitToStream(repetition.group())
              .mapToDouble(Double::parseDouble)
              .reduce(1, Math::max);
    }
    try {
      if (regex.length() > Coordination.MAX_NAME_LENGTH || size > MAX_REGEX_SIZE) {
        throw Errors.INVALID_REGULAR_EXPRESSION.exception(
            "The pattern is too long, or repeats too much.");
      }
      Pattern.compile(regex);
    } catch (PatternSyntaxException e) {
      throw Errors.INVALID_REGULAR_EXPRESSION.exception(
          UserText.quote(regex) + " is not an RE2 pattern: " + e.getDescription());
    }
  }

  private static Errors errorOf(Throwable failure, Call<ConsumerGroupHeartbeatRequestData> call) {
    Errors error = KafkaErrors.of(failure, Scope.GROUP);
    return switch (error) {
      case ILLEGAL_GENERATION -> Errors.FENCED_MEMBER_EPOCH;
      case FENCED_INSTANCE_ID -> Errors.UNRELEASED_INSTANCE_ID;
      case POLICY_VIOLATION -> Errors.GROUP_MAX_SIZE_REACHED;
      case GROUP_AUTHORIZATION_FAILED ->
          call.session().caller().may(RIGHT_WRITE, RESOURCE_KIND_GROUP, call.request().groupId())
              ? Errors.TOPIC_AUTHORIZATION_FAILED
              : error;
      default -> error;
    };
  }

  private static Set<Grant> decode(List<ConsumerGroupHeartbeatRequestData.TopicPartitions> topics) {
    var owned = new HashSet<Grant>();
    for (var topic : topics) {
      String id = TopicIds.fromKafka(topic.topicId());
      topic
          .partitions()
          .forEach(
              number -> owned.add(Grant.newBuilder().setTopicId(id).setPartition(number).build()));
    }
    return owned;
  }

  private static ConsumerGroupHeartbeatResponseData.Assignment encode(Set<Grant> partitions) {
    var assignment = new ConsumerGroupHeartbeatResponseData.Assignment();
    Multimaps.index(partitions, Grant::getTopicId)
        .asMap()
        .forEach(
            (id, ofTopic) ->
                assignment
                    .topicPartitions()
                    .add(
                        new ConsumerGroupHeartbeatResponseData.TopicPartitions()
                            .setTopicId(TopicIds.toKafka(id))
                            .setPartitions(ofTopic.stream().map(Grant::getPartition).toList())));
    return assignment;
  }
}
