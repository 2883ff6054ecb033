package dev.lockstep.lab.check;

import com.google.errorprone.annotations.FormatMethod;
import java.util.ArrayList;
import java.util.List;

/** What one checker finds: a sentence for each violation. */
final class Findings {
  final List<String> sentences = new ArrayList<>();

  @FormatMethod
  void add(String format, Object... values) {
    sentences.add(String.format(format, values));
  }
}
