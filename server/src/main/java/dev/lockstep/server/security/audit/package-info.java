/** The audit log: who changed what, and who was refused. */
@NullMarked
package dev.lockstep.server.security.audit;

import org.jspecify.annotations.NullMarked;
