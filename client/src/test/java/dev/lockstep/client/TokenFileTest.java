package dev.lockstep.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TokenFileTest {
  @Test
  void quotesAndTheSchemeAreNoPartOfTheToken(@TempDir Path directory) throws IOException {
    for (String text :
        List.of(
            "lst_a",
            "\"lst_a\"",
            "'lst_a'",
            "Bearer lst_a",
            "\"bearer lst_a\"",
            "Bearer  'lst_a'")) {
      Path file = Files.writeString(directory.resolve("token"), text + "\n");

      assertThat(TokenFile.of(file).get()).as(text).isEqualTo("lst_a");
    }
  }
}
