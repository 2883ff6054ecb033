/** The operations that are searched. Each is a small class, and a line in {@code Operation}. */
@NullMarked
package dev.lockstep.lab.explore.operation;

import org.jspecify.annotations.NullMarked;
