/** The dev command: a cluster of child processes on one machine. */
@NullMarked
package dev.lockstep.cli.dev;

import org.jspecify.annotations.NullMarked;
