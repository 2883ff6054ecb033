/** Options that several commands take, and the syntax of their values. */
@NullMarked
package dev.lockstep.cli.options;

import org.jspecify.annotations.NullMarked;
