/** Certificates and keys in PEM files, which may change while they are in use. */
@NullMarked
package dev.lockstep.wire.tls;

import org.jspecify.annotations.NullMarked;
