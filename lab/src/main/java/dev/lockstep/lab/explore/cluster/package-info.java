/** Real nodes in this process, on disks and links that the lab can break. */
@NullMarked
package dev.lockstep.lab.explore.cluster;

import org.jspecify.annotations.NullMarked;
