/** The processes, files and ports that the lab makes on this machine, and nothing else. */
@NullMarked
package dev.lockstep.lab.host;

import org.jspecify.annotations.NullMarked;
