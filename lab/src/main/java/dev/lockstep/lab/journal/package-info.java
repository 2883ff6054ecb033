/** Reads a node's journal, with no code of the node's own. */
@NullMarked
package dev.lockstep.lab.journal;

import org.jspecify.annotations.NullMarked;
