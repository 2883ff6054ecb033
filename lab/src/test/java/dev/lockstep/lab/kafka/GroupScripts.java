package dev.lockstep.lab.kafka;

import com.google.common.collect.Range;
import java.util.function.Supplier;
import org.apache.kafka.common.message.HeartbeatResponseData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** The classic group protocol. */
final class GroupScripts {
  private GroupScripts() {}

  static void rebalances(Conversation talk) {
    Topic topic = Topic.create(talk, "log", 1);
    Member outsider = Member.outsider(talk, talk.name("group"));
    Member stranger = outsider.withId("stranger").inGeneration(1);
    strangers(talk, "no group", stranger, topic);
    talk.ask("no group", outsider.describeGroup());
    talk.ask("no name", outsider.join("range").setGroupId(""));
    talk.ask("session too short", outsider.join("range").setSessionTimeoutMs(1));
    talk.ask("session too long", outsider.join("range").setSessionTimeoutMs(3_600_000));

    boolean asksForId = talk.random.nextBoolean();
    talk.use(ApiKeys.JOIN_GROUP, asksForId ? Range.atLeast(4) : Range.atMost(3));
    talk.ask("no protocols", outsider.join());
    Member a =
        join(talk, "a", asksForId ? withNewId(talk, outsider) : outsider, "range", "sticky").get();
    talk.ask("before the assignment", a.heartbeat());
    talk.ask("before the assignment", a.commit(topic, 0, 1, ""));
    talk.ask("before the assignment", a.describeGroup());
    talk.ask("wrong generation", a.inGeneration(7).sync("range", a));
    talk.ask("alone", a.sync("range", a));
    talk.ask("again", a.sync("range"));
    talk.ask("wrong protocol", a.sync("sticky"));
    talk.ask("stable", a.heartbeat());
    talk.ask("stable", a.commit(topic, 0, 2, ""));
    talk.ask("stable", a.describeGroup());
    talk.ask("wrong generation", a.inGeneration(7).heartbeat());
    talk.ask("wrong generation", a.inGeneration(7).commit(topic, 0, 3, ""));
    talk.ask("from outside", outsider.commit(topic, 0, 4, ""));
    talk.ask("has members", a.deleteGroup());
    talk.ask("other protocol", outsider.join("random"));
    talk.ask("other type", outsider.join("range").setProtocolType("others"));
    strangers(talk, "stranger", stranger, topic);

    Supplier<Member> joining =
        join(talk, "b", asksForId ? withNewId(talk, outsider) : outsider, "sticky");
    awaitRebalance(talk, a);
    talk.ask("rebalancing", a.commit(topic, 0, 5, ""));
    talk.ask("rebalancing", a.sync("range"));
    talk.ask("rebalancing", a.describeGroup());
    a = join(talk, "a", a, "range", "sticky").get();
    Member b = joining.get();
    var syncing = talk.begin("follower", b.sync("sticky"), SyncGroupResponseData.class);
    talk.ask("leader", a.sync("sticky", a, b));
    var unused = syncing.get();
    b = join(talk, "b", b, "sticky").get();
    talk.ask("a follower's join has changed nothing", a.heartbeat());
    talk.ask("two", a.describeGroup());

    talk.ask("leader", a.leave(talk));
    talk.ask("has left", a.heartbeat());
    talk.ask("the other has left", b.heartbeat());
    b = join(talk, "b", b, "sticky").get();
    talk.ask("nothing assigned", b.sync("sticky"));
    talk.ask("last", b.leave(talk));
    talk.ask("empty", b.describeGroup());
    talk.ask("empty", b.heartbeat());
    talk.ask("empty", outsider.fetchOffsets(talk, topic, 0));
    talk.ask("empty", outsider.commit(topic, 0, 6, ""));
    talk.ask("empty", outsider.deleteGroup());
  }

  private static void strangers(Conversation talk, String step, Member stranger, Topic topic) {
    talk.ask(step, stranger.join("range"));
    talk.ask(step, stranger.sync("range"));
    talk.ask(step, stranger.heartbeat());
    talk.ask(step, stranger.leave(talk));
    talk.ask(step, stranger.commit(topic, 0, 9, ""));
  }

  static void staticMembers(Conversation talk) {
    Topic topic = Topic.create(talk, "log", 1);
    Member outsider = Member.outsider(talk, talk.name("group"));
    Member a = join(talk, "a", outsider.withInstanceId("a"), "range").get();
    talk.ask("alone", a.sync("range", a));
    Supplier<Member> joining = join(talk, "b", outsider.withInstanceId("b"), "range");
    awaitRebalance(talk, a);
    a = join(talk, "a", a, "range").get();
    Member b = joining.get();
    talk.ask("leader", a.sync("range", a, b));
    talk.ask("follower", b.sync("range"));

    Member restarted = join(talk, "b restarted", outsider.withInstanceId("b"), "range").get();
    talk.ask("keeps its assignment", restarted.sync("range"));
    talk.ask("no rebalance", a.heartbeat());
    strangers(talk, "replaced", b, topic);
    strangers(talk, "unknown instance", a.withInstanceId("c"), topic);

    a = join(talk, "a restarted", outsider.withInstanceId("a"), "range").get();
    talk.ask("the leader keeps its assignment", a.sync("range"));
    talk.ask("no rebalance", restarted.heartbeat());
    talk.ask("two", a.describeGroup());
    talk.ask("by instance id", outsider.withInstanceId("b").leave(talk));
    talk.ask("the other was removed", a.heartbeat());
  }

  private static Member withNewId(Conversation talk, Member outsider) {
    return outsider.withId(
        talk.ask("for an id", outsider.join("sticky"), JoinGroupResponseData.class).memberId());
  }

  private static Supplier<Member> join(
      Conversation talk, String name, Member member, String... protocols) {
    var answer = talk.begin(name, member.join(protocols), JoinGroupResponseData.class);
    return () -> {
      Member joined = member.after(answer.get());
      talk.transcript.alias(joined.id(), name);
      return joined;
    };
  }

  private static void awaitRebalance(Conversation talk, Member member) {
    talk.until(
        "a rebalance",
        member.heartbeat(),
        HeartbeatResponseData.class,
        answer -> answer.errorCode() == Errors.REBALANCE_IN_PROGRESS.code());
  }
}
