/** What leaders do unasked: apply settings, expire records, compare digests and compact. */
@NullMarked
package dev.lockstep.server.replica.maintenance;

import org.jspecify.annotations.NullMarked;
