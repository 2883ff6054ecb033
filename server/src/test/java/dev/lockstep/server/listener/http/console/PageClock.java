package dev.lockstep.server.listener.http.console;

import static dev.lockstep.server.KeyedTopic.eventually;

import java.time.Duration;

/** Takes over the timers that a loaded page sets from now on. They run only when it is advanced. */
record PageClock(Browser browser) {
  static PageClock stopIn(Browser browser) {
    browser.script(
        """
        const [realSet, realClear] = [setTimeout, clearTimeout];
        const clock = (window.clock = {now: 0, lastId: 0, timers: new Map()});
        window.setTimeout = (task, delay) => {
          if (!delay) return realSet(task);
          clock.timers.set(--clock.lastId, {task, delay, due: clock.now + delay});
          return clock.lastId;
        };
        window.clearTimeout = (id) => clock.timers.delete(id) || realClear(id);
        AbortSignal.timeout = (delay) => {
          const call = new AbortController();
          setTimeout(() => call.abort(), delay);
          return call.signal;
        };
        """);
    return new PageClock(browser);
  }

  /** Waits until the page has a timer of that length. */
  void awaitTimer(Duration delay) {
    String isSet = "return [...clock.timers.values()].some(({delay}) => delay === arguments[0])";
    eventually()
        .alias("a timer of " + delay)
        .until(() -> browser.script(isSet, delay.toMillis()).equals(true));
  }

  void advance(Duration time) {
    browser.script(
        """
        clock.now += arguments[0];
        for (const [id, {task, due}] of [...clock.timers]) {
          if (due <= clock.now && clock.timers.delete(id)) task();
        }
        """,
        time.toMillis());
  }
}
