/** The entry point of the lockstep command, and what its subcommands share at the top. */
@NullMarked
package dev.lockstep.cli;

import org.jspecify.annotations.NullMarked;
