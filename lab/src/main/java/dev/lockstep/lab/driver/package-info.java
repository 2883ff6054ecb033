/** The interfaces through which the lab drives either system. */
@NullMarked
package dev.lockstep.lab.driver;

import org.jspecify.annotations.NullMarked;
