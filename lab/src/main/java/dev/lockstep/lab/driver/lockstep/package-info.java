/** Starts Lockstep, and drives it with its own client or with plain gRPC. */
@NullMarked
package dev.lockstep.lab.driver.lockstep;

import org.jspecify.annotations.NullMarked;
