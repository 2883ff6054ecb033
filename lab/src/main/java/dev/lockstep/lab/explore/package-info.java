/** The search: runs schedules side by side, and shrinks those that fail. */
@NullMarked
package dev.lockstep.lab.explore;

import org.jspecify.annotations.NullMarked;
