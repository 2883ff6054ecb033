package dev.lockstep.lab.limits;

import dev.lockstep.lab.support.Background;
import java.util.Collections;
import java.util.List;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;

/** Makes many blocking calls at once. */
final class Parallel {
  private static final int THREADS = 128;

  private Parallel() {}

  /** For each number below the count. The first failure ends it. */
  static void forEach(int count, IntConsumer task) {
    var next = new AtomicInteger();
    Background.forEach(
        "limits",
        Collections.nCopies(Math.min(count, THREADS), task),
        own -> {
          try {
            for (int number = next.getAndIncrement();
                number < count;
                number = next.getAndIncrement()) {
              own.accept(number);
            }
          } finally {
            next.set(count);
          }
        });
  }

  static <T> void forEach(List<T> inputs, Consumer<T> task) {
    forEach(inputs.size(), number -> task.accept(inputs.get(number)));
  }

  static <R> List<R> map(int count, IntFunction<R> task) {
    var results = new ConcurrentHashMap<Integer, R>();
    forEach(count, number -> results.put(number, task.apply(number)));
    return List.copyOf(new TreeMap<>(results).values());
  }
}
