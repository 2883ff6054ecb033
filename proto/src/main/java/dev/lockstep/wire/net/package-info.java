/** Addresses and host names, as clients and nodes both read and resolve them. */
@NullMarked
package dev.lockstep.wire.net;

import org.jspecify.annotations.NullMarked;
