/** The results of each command as JSON, as a page and as a table. */
@NullMarked
package dev.lockstep.lab.report;

import org.jspecify.annotations.NullMarked;
