/** The commands that manage topics and inspect the cluster. */
@NullMarked
package dev.lockstep.cli.admin;

import org.jspecify.annotations.NullMarked;
