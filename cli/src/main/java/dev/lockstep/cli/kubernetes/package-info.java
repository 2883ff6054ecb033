/** What the Helm chart's Jobs run. None of it is part of the {@code lockstep} command. */
@NullMarked
package dev.lockstep.cli.kubernetes;

import org.jspecify.annotations.NullMarked;
