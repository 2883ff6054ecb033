/** Records as text, in the formats that produce reads and consume writes. */
@NullMarked
package dev.lockstep.cli.format;

import org.jspecify.annotations.NullMarked;
