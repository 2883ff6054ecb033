/** The rules that both ends of the API share: limits, batch encoding, key hashing and errors. */
@NullMarked
package dev.lockstep.wire;

import org.jspecify.annotations.NullMarked;
