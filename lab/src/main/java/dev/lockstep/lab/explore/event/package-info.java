/** What nodes can be seen to do: peer messages, journal writes and applied entries. */
@NullMarked
package dev.lockstep.lab.explore.event;

import org.jspecify.annotations.NullMarked;
