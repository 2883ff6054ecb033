/** What leaders do unasked: apply settings, expire records, compare digests and compact. */
@NullMarked
package dev.lockstep.server.upkeep;

import org.jspecify.annotations.NullMarked;
