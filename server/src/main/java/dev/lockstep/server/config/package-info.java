/** What a node is told when it starts. */
@NullMarked
package dev.lockstep.server.config;

import org.jspecify.annotations.NullMarked;
