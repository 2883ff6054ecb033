/** Who a caller is, what the access rules allow it, and its quota of the node. */
@NullMarked
package dev.lockstep.server.security;

import org.jspecify.annotations.NullMarked;
