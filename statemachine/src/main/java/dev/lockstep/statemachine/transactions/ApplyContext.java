package dev.lockstep.statemachine.transactions;

import dev.lockstep.statemachine.store.RowBatch;

/** The entry being applied: its index, time and command level, and the rows that it changes. */
public record ApplyContext(long index, long timeMs, int level, RowBatch rows) {}
