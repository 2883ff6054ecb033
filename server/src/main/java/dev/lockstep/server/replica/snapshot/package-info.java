/** Takes snapshots, purges the Raft logs behind them, and gives disk space back. */
@NullMarked
package dev.lockstep.server.replica.snapshot;

import org.jspecify.annotations.NullMarked;
