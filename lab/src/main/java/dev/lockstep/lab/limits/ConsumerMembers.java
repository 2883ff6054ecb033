package dev.lockstep.lab.limits;

import dev.lockstep.lab.support.Background;
import dev.lockstep.wire.Coordination;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.message.ConsumerGroupDescribeRequestData;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData;
import org.apache.kafka.common.protocol.Errors;

/** The members of one KIP-848 group, which all start at once and each have a thread. */
final class ConsumerMembers implements AutoCloseable {
  private final LimitCluster cluster;
  private final List<ConsumerMember> members = new ArrayList<>();
  private final List<CompletableFuture<Void>> running = new ArrayList<>();
  private final CountDownLatch leave = new CountDownLatch(1);
  private String group = "";

  ConsumerMembers(LimitCluster cluster) {
    this.cluster = cluster;
  }

  String group() {
    return group;
  }

  List<ConsumerMember> all() {
    return members;
  }

  /** Returns once a member for each subscription has joined. */
  void start(String name, List<List<String>> subscriptions) {
    group = name;
    subscriptions.forEach(this::add);
    await("all members to join", () -> members.stream().allMatch(member -> member.epoch() > 0));
  }

  private void add(List<String> topics) {
    ConsumerMember member = newMember(group, members.size(), topics);
    members.add(member);
    running.add(Background.run("member", () -> member.run(leave)));
  }

  private ConsumerMember newMember(String ofGroup, int number, List<String> topics) {
    return new ConsumerMember(
        cluster.kafka, ofGroup, Sizes.name("m" + number, Coordination.MAX_NAME_LENGTH), topics);
  }

  /** Fails as soon as a member has. */
  void await(String what, Callable<Boolean> condition) {
    cluster.await(
        what, () -> running.stream().anyMatch(CompletableFuture::isDone) || condition.call());
    checkNoneFailed();
  }

  private void checkNoneFailed() {
    running.stream().filter(CompletableFuture::isDone).forEach(CompletableFuture::join);
  }

  void expectRefusal(String ofGroup, List<String> topics, Object... cause) {
    cluster.kafka.expectRefusal(
        ofGroup,
        newMember(ofGroup, -1, topics).full(),
        ConsumerMember.VERSION,
        Errors.GROUP_MAX_SIZE_REACHED,
        cause);
  }

  /** The members as Kafka's tools see them. None may have been expelled. */
  List<ConsumerGroupDescribeResponseData.Member> describe() {
    checkNoneFailed();
    return describe(members.size());
  }

  private List<ConsumerGroupDescribeResponseData.Member> describe(int expected) {
    var request = new ConsumerGroupDescribeRequestData().setGroupIds(List.of(group));
    var described =
        cluster
            .kafka
            .call(group, request, 1, ConsumerGroupDescribeResponseData.class)
            .groups()
            .get(0)
            .members();
    Checks.expectCount(described.size(), expected, "members");
    return described;
  }

  /** All at once, as when their application stops. */
  void leave() {
    close();
    running.forEach(CompletableFuture::join);
    describe(0);
  }

  @Override
  public void close() {
    leave.countDown();
  }
}
