package dev.lockstep.statemachine.transactions;

import dev.lockstep.statemachine.store.RowBatch;

/**
 * The entry being applied: its index, its time, the level of its rules, and the rows that it
 * changes.
 */
public record ApplyContext(long index, long timeMs, int level, RowBatch rows) {}
