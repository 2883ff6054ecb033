/** A Lockstep node, put together from its parts. */
@NullMarked
package dev.lockstep.server.node;

import org.jspecify.annotations.NullMarked;
