/** The log of a node, and the silence of every other command. */
@NullMarked
package dev.lockstep.cli.logging;

import org.jspecify.annotations.NullMarked;
