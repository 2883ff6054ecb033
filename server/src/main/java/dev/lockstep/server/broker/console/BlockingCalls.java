package dev.lockstep.server.broker.console;

import com.google.common.collect.Lists;
import dev.lockstep.server.broker.ApiErrors;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.Authorizer;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * How a view begins and ends: it is authorized first, and fails only with an {@link ApiException}.
 */
record BlockingCalls(Authorizer authorizer) {
  /** So that one view of thousands of partitions leaves room for other callers. */
  private static final int MAX_AT_ONCE = 16;

  <R> R read(Session session, Permission permission, Supplier<R> work) {
    try {
      authorizer.authorize(session, permission);
      return work.get();
    } catch (RuntimeException failure) {
      throw ApiErrors.of(failure);
    }
  }

  /** Makes a call for each item, a few at a time, and returns the answers in order. */
  static <T, R> List<R> forEach(List<T> items, Function<T, CompletableFuture<R>> call) {
    var answers = new ArrayList<R>();
    for (List<T> some : Lists.partition(items, MAX_AT_ONCE)) {
      answers.addAll(Futures.<R>all(some.stream().map(call).toList()).join());
    }
    return answers;
  }
}
