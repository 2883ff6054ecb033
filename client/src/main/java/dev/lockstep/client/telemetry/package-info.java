/**
 * Metrics and tracing. Only this package names Micrometer and OpenTelemetry, which are optional.
 */
@NullMarked
package dev.lockstep.client.telemetry;

import org.jspecify.annotations.NullMarked;
