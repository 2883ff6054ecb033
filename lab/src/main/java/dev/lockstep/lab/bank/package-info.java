/** The groups and transactions of a chaos run: workers that move money between accounts. */
@NullMarked
package dev.lockstep.lab.bank;

import org.jspecify.annotations.NullMarked;
