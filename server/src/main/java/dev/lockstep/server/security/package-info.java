/** Who a caller is, and what each call asks of its rules. */
@NullMarked
package dev.lockstep.server.security;

import org.jspecify.annotations.NullMarked;
