/** The exceptions that the client throws. All are unchecked. */
@NullMarked
package dev.lockstep.client.errors;

import org.jspecify.annotations.NullMarked;
