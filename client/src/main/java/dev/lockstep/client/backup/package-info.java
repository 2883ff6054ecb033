/** Topics to a file and back. Start at {@link dev.lockstep.client.backup.Backups}. */
@NullMarked
package dev.lockstep.client.backup;

import org.jspecify.annotations.NullMarked;
