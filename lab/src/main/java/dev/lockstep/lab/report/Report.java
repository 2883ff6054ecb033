package dev.lockstep.lab.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.io.Resources;
import com.samskivert.mustache.Mustache;
import java.io.IOException;
import java.io.Reader;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** The results of one lab command. Its page is a Mustache template, which calls its methods. */
public interface Report {
  /** The name of its template, which fills the blocks of page.html. */
  String template();

  /** Values may be records, whose components become fields. */
  void describe(ObjectNode json);

  /** For a terminal. */
  String toTable();

  /** By heading, the lists that end its page. */
  Map<String, ? extends Map<String, ?>> facts();

  default String toJson() throws IOException {
    var mapper = new ObjectMapper().enable(SerializationFeature.WRITE_ENUMS_USING_TO_STRING);
    ObjectNode json = mapper.createObjectNode();
    describe(json);
    return mapper.writerWithDefaultPrettyPrinter().writeValueAsString(json) + "\n";
  }

  /** The page needs nothing beside it: no script, no font, no picture file. */
  default String toHtml() throws IOException {
    return Mustache.compiler().withLoader(Report::load).compile(load(template())).execute(this);
  }

  private static Reader load(String name) throws IOException {
    return new StringReader(Resources.toString(Resources.getResource(Report.class, name), UTF_8));
  }

  default void writeTo(Path directory) throws IOException {
    Files.writeString(directory.resolve("results.json"), toJson());
    Files.writeString(directory.resolve("report.html"), toHtml());
  }
}
