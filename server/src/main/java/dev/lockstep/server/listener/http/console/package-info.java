/** The console: a page's files, and the calls that its scripts make. */
@NullMarked
package dev.lockstep.server.listener.http.console;

import org.jspecify.annotations.NullMarked;
