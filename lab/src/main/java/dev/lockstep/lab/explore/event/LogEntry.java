package dev.lockstep.lab.explore.event;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.lab.host.LabException;
import dev.lockstep.lab.host.Labels;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** An entry of a Raft log: a configuration or a command. */
public record LogEntry(Position position, boolean isConfiguration, ByteString data) {
  /** A command's version and the length of its message. */
  private static final int PREFIX_BYTES = 1 + Integer.BYTES;

  public Optional<Membership> configuration() {
    try {
      return isConfiguration ? Optional.of(Membership.parseFrom(data)) : Optional.empty();
    } catch (InvalidProtocolBufferException e) {
      throw new LabException("Cannot read a configuration", e);
    }
  }

  public List<Operation> operations() {
    if (isConfiguration) {
      return List.of();
    }

    try {
      return Command.parseFrom(data.substring(PREFIX_BYTES, payloadsStart())).getOperationsList();
    } catch (InvalidProtocolBufferException e) {
      throw new LabException("Cannot read a command", e);
    }
  }

  /** Those of its appends, which must not be compressed. */
  public List<Record> records() {
    var records = new ArrayList<Record>();
    int at = isConfiguration ? 0 : payloadsStart();
    try {
      for (Operation operation : operations()) {
        records.addAll(
            RecordList.parseFrom(data.substring(at, at + operation.getPayloadBytes()))
                .getRecordsList());
        at += operation.getPayloadBytes();
      }
    } catch (InvalidProtocolBufferException e) {
      throw new LabException("Cannot read a batch", e);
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
