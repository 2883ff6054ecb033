/** One RocksDB for all the replicas of a node, each under a key prefix of its own. */
@NullMarked
package dev.lockstep.statemachine.store;

import org.jspecify.annotations.NullMarked;
