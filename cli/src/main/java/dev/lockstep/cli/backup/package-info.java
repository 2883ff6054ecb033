/** The commands that copy topics to a file and back. */
@NullMarked
package dev.lockstep.cli.backup;

import org.jspecify.annotations.NullMarked;
