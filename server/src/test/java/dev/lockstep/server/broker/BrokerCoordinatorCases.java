package dev.lockstep.server.broker;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.broker.Relay.none;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.common.io.MoreFiles;
import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.protobuf.UnknownFieldSet;
import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.Cursor;
import dev.lockstep.api.v1.EndTransactionRequest;
import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.LeaveGroupRequest;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.api.v1.Transaction;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** Groups and transactions, and what their requests leave in the Raft log. */
abstract class BrokerCoordinatorCases extends WithBroker {
  private static final String UNKNOWN_FIELD = "text-of-an-unknown-field";

  @Test
  void aMemberIsAssignedThePartitionAndCommitsItsOffset() {
    createTopic("invoices");
    produce(root, write("invoices", "due"));

    Grant grant = join(heartbeat("billing", "invoices"));
    broker.groups().commitOffsets(root, commit("billing", grant).build(), none()).join();

    var request = FetchOffsetsRequest.newBuilder().setGroup("billing").build();
    assertThat(broker.groups().fetchOffsets(root, request, none()).join().getOffsetsList())
        .singleElement()
        .extracting(offset -> offset.getPosition().getOffset())
        .isEqualTo(1L);
  }

  @Test
  void aTransactionsRecordsAreReadOnlyOnceItCommits() {
    createTopic("payments");
    ClaimTransactionalIdRequest claim = claim("checkout");
    broker.transactions().claim(root, claim, waitingForLeader()).join();
    var producer = ProducerSequence.newBuilder().setProducerId(claim.getProducerId()).build();

    produce(
        root, write("payments", Optional.of(producer), Optional.empty(), "checkout", "charged"));
    assertThat(valuesIn("payments")).isEmpty();

    broker.transactions().end(root, ending(claim), none()).join();
    assertThat(valuesIn("payments")).containsExactly("charged");
  }

  @Test
  void noUnknownFieldOfARequestReachesTheRaftLog() throws IOException {
    String topicId = createTopic("padded");
    ClaimTransactionalIdRequest claim = claim("padded-id");
    var producer =
        ProducerSequence.newBuilder().setProducerId(claim("unused").getProducerId()).build();
    var condition = Condition.newBuilder().setEndOffset(0).build();

    produce(
        root,
        write(
            "padded", Optional.of(padded(producer)), Optional.of(padded(condition)), "", "value"));
    broker.transactions().claim(root, padded(claim), waitingForLeader()).join();
    Grant old = Grant.newBuilder().setTopic("padded").setTopicId(topicId).build();
    Grant grant =
        join(padded(heartbeat("padded-group", "padded").toBuilder().addReleased(old).build()));
    var commit = commit("padded-group", grant).setTransaction(ending(claim).getTransaction());
    broker.groups().commitOffsets(root, padded(commit.build()), none()).join();
    broker.transactions().end(root, padded(ending(claim)), none()).join();
    var leave = LeaveGroupRequest.newBuilder().setGroup("padded-group").setMemberId("member");
    broker.groups().leave(root, padded(leave.build()), none()).join();
    var open = SetRestoringRequest.newBuilder().setTopic("padded").setTopicId(topicId);
    broker.restore().setRestoring(root, padded(open.build()), none()).join();

    assertThat(isInJournal("padded-group")).isTrue();
    assertThat(isInJournal(UNKNOWN_FIELD)).isFalse();
  }

  private static HeartbeatRequest heartbeat(String group, String topic) {
    return HeartbeatRequest.newBuilder()
        .setGroup(group)
        .setMemberId("member")
        .setJoin(true)
        .addTopics(topic)
        .build();
  }

  private Grant join(HeartbeatRequest heartbeat) {
    return eventually()
        .until(
            () -> broker.groups().heartbeat(root, heartbeat, waitingForLeader()).join(),
            response -> response.getAssignedCount() == 1)
        .getAssigned(0);
  }

  private static CommitOffsetsRequest.Builder commit(String group, Grant grant) {
    var commit =
        CommitOffsetsRequest.newBuilder().setGroup(group).setMemberId("member").setSequence(1);
    commit
        .addOffsetsBuilder()
        .setGrant(grant.getNumber())
        .getPositionBuilder()
        .setTopic(grant.getTopic())
        .setTopicId(grant.getTopicId())
        .setOffset(1)
        .setCursor(Cursor.getDefaultInstance());
    return commit;
  }

  private ClaimTransactionalIdRequest claim(String id) {
    long producerId = broker.produce().register(root, none()).join().getProducerId();
    return ClaimTransactionalIdRequest.newBuilder()
        .setTransactionalId(id)
        .setProducerId(producerId)
        .build();
  }

  private static EndTransactionRequest ending(ClaimTransactionalIdRequest claim) {
    var transaction =
        Transaction.newBuilder()
            .setTransactionalId(claim.getTransactionalId())
            .setProducerId(claim.getProducerId());
    return EndTransactionRequest.newBuilder().setTransaction(transaction).setCommit(true).build();
  }

  /** With an unknown field in it, and in each message within it. */
  @SuppressWarnings("unchecked") // A builder builds its own type.
  private static <M extends Message> M padded(M message) {
    Message.Builder copy = message.toBuilder();
    message
        .getAllFields()
        .forEach(
            (field, value) -> {
              if (value instanceof Message inner) {
                copy.setField(field, padded(inner));
              } else if (field.getType() == FieldDescriptor.Type.MESSAGE) {
                copy.setField(
                    field, Lists.transform((List<Message>) value, BrokerCoordinatorCases::padded));
              }
            });
    var unknown =
        UnknownFieldSet.Field.newBuilder()
            .addLengthDelimited(ByteString.copyFromUtf8(UNKNOWN_FIELD));
    return (M)
        copy.setUnknownFields(UnknownFieldSet.newBuilder().addField(999, unknown.build()).build())
            .build();
  }

  private boolean isInJournal(String text) throws IOException {
    for (Path file :
        MoreFiles.fileTraverser()
            .breadthFirst(configs.config("n1").dataDirectory().resolve("journal"))) {
      if (Files.isRegularFile(file) && Files.readString(file, ISO_8859_1).contains(text)) {
        return true;
      }
    }
    return false;
  }
}
