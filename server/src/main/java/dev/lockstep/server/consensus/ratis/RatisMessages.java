package dev.lockstep.server.consensus.ratis;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.server.consensus.Voters;
import java.util.UUID;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftGroupIdProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcRequestProto;
import org.apache.ratis.proto.RaftProtos.StateMachineLogEntryProto;
import org.apache.ratis.proto.RaftProtos.TermIndexProto;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.util.ProtoUtils;

/** Translates between Lockstep's entries and ids and those of Ratis, without copying a command. */
final class RatisMessages {
  /** Ratis files each applied entry under a client and a call; the index serves as the call. */
  private static final ClientId ANY_CLIENT = ClientId.valueOf(new UUID(1, 1));

  private RatisMessages() {}

  static RaftGroupId groupId(long group) {
    return RaftGroupId.valueOf(new UUID(1, group));
  }

  static long group(RaftGroupId id) {
    return id.getUuid().getLeastSignificantBits();
  }

  static long group(RaftGroupIdProto id) {
    return group(RaftGroupId.valueOf(id.getId()));
  }

  /** The address of a call from the member to this node's replica. */
  static RaftRpcRequestProto.Builder route(String member, RaftServer.Division to) {
    return RaftRpcRequestProto.newBuilder()
        .setRequestorId(RaftPeerId.valueOf(member).toByteString())
        .setReplyId(to.getId().toByteString())
        .setRaftGroupId(ProtoUtils.toRaftGroupIdProtoBuilder(to.getMemberId().getGroupId()));
  }

  static TermIndexProto termIndex(long term, long index) {
    return TermIndexProto.newBuilder().setTerm(term).setIndex(index).build();
  }

  static LogEntryProto toRatis(long index, Entry entry) {
    if (entry.getConfiguration()) {
      return configuration(entry.getTerm(), index, Voters.membershipOf(entry));
    }
    var data =
        org.apache.ratis.thirdparty.com.google.protobuf.UnsafeByteOperations.unsafeWrap(
            entry.getData().asReadOnlyByteBuffer());
    return command(entry.getTerm(), index, commandBody(index).setLogData(data));
  }

  /** A command without its bytes, which is all that Ratis needs to have it applied. */
  static LogEntryProto bareCommand(long term, long index) {
    return command(term, index, commandBody(index));
  }

  static LogEntryProto configuration(long term, long index, Membership membership) {
    return LogEntryProto.newBuilder()
        .setTerm(term)
        .setIndex(index)
        .setConfigurationEntry(RaftConfigurations.toRatis(membership))
        .build();
  }

  static Entry fromRatis(LogEntryProto entry) {
    ByteString data =
        entry.hasConfigurationEntry()
            ? RaftConfigurations.fromRatis(entry.getConfigurationEntry()).toByteString()
            : UnsafeByteOperations.unsafeWrap(
                entry.getStateMachineLogEntry().getLogData().asReadOnlyByteBuffer());
    return Entry.newBuilder()
        .setTerm(entry.getTerm())
        .setConfiguration(entry.hasConfigurationEntry())
        .setData(data)
        .build();
  }

  private static StateMachineLogEntryProto.Builder commandBody(long index) {
    return StateMachineLogEntryProto.newBuilder()
        .setClientId(ANY_CLIENT.toByteString())
        .setCallId(index);
  }

  private static LogEntryProto command(
      long term, long index, StateMachineLogEntryProto.Builder body) {
    return LogEntryProto.newBuilder()
        .setTerm(term)
        .setIndex(index)
        .setStateMachineLogEntry(body)
        .build();
  }
}
