package dev.lockstep.statemachine.simulation;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.Operation;
import java.util.List;

/** An operation as a leader proposes it, and the records in its payload. */
record Request(Operation operation, ByteString payload, List<Record> records) {
  Request(Operation.Builder operation) {
    this(operation.build(), ByteString.EMPTY, List.of());
  }
}
