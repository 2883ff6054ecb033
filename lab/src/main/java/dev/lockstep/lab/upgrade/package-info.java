/** A rolling upgrade from an earlier release, under load. */
@NullMarked
package dev.lockstep.lab.upgrade;

import org.jspecify.annotations.NullMarked;
