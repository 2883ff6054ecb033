/** Topics and the cluster. Start at {@link dev.lockstep.client.admin.Admin}. */
@NullMarked
package dev.lockstep.client.admin;

import org.jspecify.annotations.NullMarked;
