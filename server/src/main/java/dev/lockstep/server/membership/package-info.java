/** Who is in the cluster and in each group, and who leads: what is wanted, and getting there. */
@NullMarked
package dev.lockstep.server.membership;

import org.jspecify.annotations.NullMarked;
