/** The lockstep lab command. */
@NullMarked
package dev.lockstep.lab;

import org.jspecify.annotations.NullMarked;
