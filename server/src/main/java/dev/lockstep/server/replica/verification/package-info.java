/** Finds damage: each replica reads itself back, and the replicas compare their digests. */
@NullMarked
package dev.lockstep.server.replica.verification;

import org.jspecify.annotations.NullMarked;
