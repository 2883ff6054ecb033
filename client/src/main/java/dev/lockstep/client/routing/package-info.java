/** Internal, and free to change: connections, the search for leaders, and retried calls. */
@NullMarked
package dev.lockstep.client.routing;

import org.jspecify.annotations.NullMarked;
