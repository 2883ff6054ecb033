/** The produce and consume commands. */
@NullMarked
package dev.lockstep.cli.records;

import org.jspecify.annotations.NullMarked;
