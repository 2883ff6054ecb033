/** Waits, threads, labels and errors, which every command needs. */
@NullMarked
package dev.lockstep.lab.support;

import org.jspecify.annotations.NullMarked;
