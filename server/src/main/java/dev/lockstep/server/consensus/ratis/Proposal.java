package dev.lockstep.server.consensus.ratis;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.Verdict;
import java.util.List;
import org.apache.ratis.protocol.Message;

/**
 * A command on its way through the leader's Ratis. Ratis orders entries and never needs their
 * bytes, so the command rides beside the message's content and is neither copied nor re-encoded.
 */
final class Proposal implements Message {
  private final ByteString command;
  private volatile boolean logged;
  private volatile List<Verdict> verdicts = List.of();

  Proposal(ByteString command) {
    this.command = command;
  }

  ByteString command() {
    return command;
  }

  /** Once true, the command may commit whatever Ratis replies, "not the leader" included. */
  boolean wasLogged() {
    return logged;
  }

  /** One for each operation, once Ratis has replied with success. */
  List<Verdict> verdicts() {
    return verdicts;
  }

  void markLogged() {
    logged = true;
  }

  void decide(List<Verdict> verdicts) {
    this.verdicts = verdicts;
  }

  @Override
  public org.apache.ratis.thirdparty.com.google.protobuf.ByteString getContent() {
    return Message.EMPTY.getContent();
  }
}
