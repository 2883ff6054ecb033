package dev.lockstep.client.consumer;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * See {@link ConsumerBuilder} for what each means.
 *
 * @param commitInterval null if commits are manual
 */
record GroupOptions(
    String group,
    String memberName,
    @Nullable Duration commitInterval,
    Duration sessionTimeout,
    Duration maxPollInterval) {}
