/** The server command: from flags, variables and a file to a running node. */
@NullMarked
package dev.lockstep.cli.node;

import org.jspecify.annotations.NullMarked;
