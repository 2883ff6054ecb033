/** What producers and consumers both speak of: partitions and headers. */
@NullMarked
package dev.lockstep.client.records;

import org.jspecify.annotations.NullMarked;
