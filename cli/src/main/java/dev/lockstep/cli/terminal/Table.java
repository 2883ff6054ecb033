package dev.lockstep.cli.terminal;

import com.google.common.base.Strings;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Columns aligned with spaces, which both people and {@code awk} can read. */
public final class Table {
  private static final int GAP = 2;

  private final List<List<String>> rows = new ArrayList<>();
  private final int[] widths;

  public Table(String... headings) {
    widths = new int[headings.length];
    addRow((Object[]) headings);
  }

  /** A null or empty cell is shown as "-". */
  public void addRow(@Nullable Object... cells) {
    List<String> row = Arrays.stream(cells).map(Table::show).toList();
    for (int column = 0; column < widths.length; column++) {
      widths[column] = Math.max(widths[column], row.get(column).length());
    }
    rows.add(row);
  }

  @Override
  public String toString() {
    return rows.stream().map(this::align).collect(Collectors.joining("\n"));
  }

  private static String show(@Nullable Object cell) {
    String text = Objects.toString(JsonObject.plain(cell), "");
    return text.isEmpty() ? "-" : ControlCharacters.escape(text);
  }

  private String align(List<String> row) {
    var line = new StringBuilder();
    for (int column = 0; column < widths.length; column++) {
      line.append(Strings.padEnd(row.get(column), widths[column] + GAP, ' '));
    }
    return line.toString().stripTrailing();
  }
}
