package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_READ;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.ImmutableSortedSet;
import com.google.re2j.Pattern;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.server.security.Caller;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.util.List;
import java.util.SortedSet;
import org.jspecify.annotations.Nullable;

/**
 * Finds the topics of a KIP-848 subscription. Thousands of members ask for the same ones in every
 * heartbeat, so the answer is kept until the metadata changes. Rights are checked each time.
 */
final class SubscribedTopics {
  /** In all kept subscriptions and their answers. */
  private static final int MAX_NAMES = 1 << 16;

  /** What a subscription takes beside its topics, counted in names. */
  private static final int OVERHEAD_NAMES = 8;

  /** The shapes are of the topics that exist. */
  record Resolved(SortedSet<String> names, List<TopicShape> shapes) {}

  private record Subscription(List<String> names, String regex) {}

  private record Answers(ClusterMetadata metadata, Cache<Subscription, Resolved> bySubscription) {}

  private volatile @Nullable Answers answers;

  /**
   * Throws unless the caller may read each named topic. The regex matches only those that it may.
   */
  Resolved of(List<String> names, String regex, ClusterMetadata metadata, Caller caller) {
    names.forEach(topic -> caller.require(RIGHT_READ, RESOURCE_KIND_TOPIC, topic));
    Resolved all =
        cacheFor(metadata)
            .asMap()
            .computeIfAbsent(new Subscription(names, regex), asked -> resolve(asked, metadata));
    if (regex.isEmpty()) {
      return all;
    }
    List<String> readable =
        all.names().stream()
            .filter(topic -> caller.may(RIGHT_READ, RESOURCE_KIND_TOPIC, topic))
            .toList();
    return readable.size() == all.names().size()
        ? all
        : resolve(new Subscription(readable, ""), metadata);
  }

  @SuppressWarnings("ReferenceEquality") // The metadata is a new object after each change.
  private Cache<Subscription, Resolved> cacheFor(ClusterMetadata metadata) {
    Answers known = answers;
    if (known == null || known.metadata() != metadata) {
      known =
          new Answers(
              metadata,
              CacheBuilder.newBuilder()
                  .maximumWeight(MAX_NAMES)
                  .weigher(
                      (Subscription asked, Resolved found) ->
                          OVERHEAD_NAMES + asked.names().size() + found.names().size())
                  .build());
      answers = known;
    }
    return known.bySubscription();
  }

  private static Resolved resolve(Subscription subscription, ClusterMetadata metadata) {
    var topics = ImmutableSortedSet.<String>naturalOrder().addAll(subscription.names());
    if (!subscription.regex().isEmpty()) {
      Pattern pattern = Pattern.compile(subscription.regex());
      metadata.topics().keySet().stream()
          .filter(name -> !TopicChecks.isInternal(name) && pattern.matches(name))
          .forEach(topics::add);
    }
    SortedSet<String> names = topics.build();
    return new Resolved(names, GroupRequests.shapesOf(names, metadata));
  }
}
