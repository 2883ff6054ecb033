package dev.lockstep.lab.journal;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Encoding;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.Labels;
import dev.lockstep.wire.KafkaBatch;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** An entry of a Raft log: a configuration or a command. */
public record LogEntry(Position position, boolean isConfiguration, ByteString data) {
  /** A command's version and the length of its message. */
  private static final int PREFIX_BYTES = 1 + Integer.BYTES;

  public Optional<Membership> configuration() {
    return isConfiguration
        ? Optional.of(Io.call("read a configuration", () -> Membership.parseFrom(data)))
        : Optional.empty();
  }

  public List<Operation> operations() {
    if (isConfiguration) {
      return List.of();
    }

    ByteString message = data.substring(PREFIX_BYTES, payloadsStart());
    return Io.call("read a command", () -> Command.parseFrom(message)).getOperationsList();
  }

  /** Those of its appends, which must not be compressed. */
  public List<Record> records() {
    var records = new ArrayList<Record>();
    int at = isConfiguration ? 0 : payloadsStart();
    for (Operation operation : operations()) {
      ByteString payload = data.substring(at, at + operation.getPayloadBytes());
      ByteString list =
          operation.getAppend().getBatch().getEncoding() == Encoding.ENCODING_KAFKA
              ? new KafkaBatch(payload).toRecordList()
              : payload;
      records.addAll(Io.call("read a batch", () -> RecordList.parseFrom(list)).getRecordsList());
      at += payload.size();
    }
    return records;
  }

  private int payloadsStart() {
    return PREFIX_BYTES + data.substring(1, PREFIX_BYTES).asReadOnlyByteBuffer().getInt();
  }

  /** What kinds of thing it holds, in words that are the same in every run. */
  public Stream<String> kinds() {
    return configuration()
        .map(
            voters ->
                Stream.of(voters.getOldVotersCount() > 0 ? "joint-configuration" : "configuration"))
        .orElseGet(() -> operations().stream().map(LogEntry::kindOf));
  }

  private static String kindOf(Operation operation) {
    return switch (operation.getKindCase()) {
      case APPEND ->
          operation.getAppend().getTransactionalId().isEmpty()
              ? "records"
              : "transactional-records";
      case COORDINATE -> Labels.of(operation.getCoordinate().getKindCase());
      default -> Labels.of(operation.getKindCase());
    };
  }
}
