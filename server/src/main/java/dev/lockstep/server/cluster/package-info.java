/** Forming a cluster, following its metadata, and changing it. */
@NullMarked
package dev.lockstep.server.cluster;

import org.jspecify.annotations.NullMarked;
