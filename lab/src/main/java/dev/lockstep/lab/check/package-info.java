/** One checker for each guarantee. A checker is a function of a history. */
@NullMarked
package dev.lockstep.lab.check;

import org.jspecify.annotations.NullMarked;
