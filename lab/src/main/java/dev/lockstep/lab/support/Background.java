package dev.lockstep.lab.support;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;

/** Runs tasks that block, each on a thread of its own. */
public final class Background {
  private Background() {}

  public static CompletableFuture<Void> run(String name, Runnable task) {
    return CompletableFuture.runAsync(task, thread(name));
  }

  /** Calls the function for all at once, and waits for the results. */
  public static <T, R> List<R> map(String name, List<T> inputs, Function<T, R> task) {
    var running =
        inputs.stream()
            .map(input -> CompletableFuture.supplyAsync(() -> task.apply(input), thread(name)))
            .toList();
    return running.stream().map(CompletableFuture::join).toList();
  }

  public static <T> void forEach(String name, List<T> inputs, Consumer<T> task) {
    var running = inputs.stream().map(input -> run(name, () -> task.accept(input)));
    CompletableFuture.allOf(running.toArray(CompletableFuture[]::new)).join();
  }

  private static Executor thread(String name) {
    return task -> new Thread(task, name).start();
  }
}
