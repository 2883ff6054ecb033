package dev.lockstep.client.admin;

import java.util.OptionalLong;

/**
 * A topic with its size.
 *
 * @param bytes the size of the stored batches in one replica of each partition; empty if some
 *     partition has no replica that answers
 */
public record TopicSize(Topic topic, OptionalLong bytes) {}
