package dev.lockstep.client.consumer;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** See {@link ConsumerBuilder} for what each means. */
record ConsumerOptions(
    @Nullable String replica,
    int fetchBytes,
    int maxPollRecords,
    Isolation isolation,
    List<ConsumerObserver> observers) {}
