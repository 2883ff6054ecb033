/** What a node is told when it starts. */
@NullMarked
package dev.lockstep.server.runtime.config;

import org.jspecify.annotations.NullMarked;
