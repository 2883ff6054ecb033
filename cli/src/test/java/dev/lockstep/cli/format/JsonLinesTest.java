package dev.lockstep.cli.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.cli.terminal.ControlCharacters;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.Header;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.Limits;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JsonLinesTest {
  private static final TopicPartition SOURCE = new TopicPartition("t", 2);

  private final JsonLines format = new JsonLines();

  @Test
  void textIsPrintedAsTextAndOtherBytesAsBase64() {
    var headers = List.of(new Header("h", null));
    var record = new ConsumerRecord(SOURCE, 17, 5, "é".getBytes(UTF_8), new byte[] {-1}, headers);

    assertThat(format.print(record))
        .asString(UTF_8)
        .isEqualTo(
            """
            {"partition":2,"offset":17,"timestamp":5,"key":"é","valueBase64":"/w==",\
            "headers":[{"key":"h","value":null}]}\
            """);
  }

  @Test
  void anyRecordSurvivesPrintingAndParsingEvenThroughATerminal() throws Exception {
    long seed = Long.getLong("seed", System.nanoTime());
    var random = new Random(seed);
    for (int i = 0; i < 3000; i++) {
      List<Header> headers =
          Stream.generate(() -> new Header(text(random), bytes(random)))
              .limit(random.nextInt(3))
              .toList();
      var record =
          new ConsumerRecord(
              SOURCE, i, random.nextLong(Long.MAX_VALUE), bytes(random), bytes(random), headers);

      String line = new String(format.print(record), UTF_8);
      ProducerRecord parsed = parse(random.nextBoolean() ? line : ControlCharacters.escape(line));

      assertThat(line).as("seed %s", seed).doesNotContain("\n", "\r");
      assertThat(parsed.key()).as("seed %s", seed).isEqualTo(record.key());
      assertThat(parsed.value()).as("seed %s", seed).isEqualTo(record.value());
      assertThat(parsed.headers()).as("seed %s", seed).isEqualTo(headers);
      assertThat(parsed.timestampMs()).as("seed %s", seed).hasValue(record.timestampMs());
      assertThat(parsed.partition()).isEmpty();
    }
  }

  @Test
  void theLargestRecordFitsALineHoweverMuchMustBeEscaped() throws Exception {
    var zeros = new byte[Limits.MAX_RECORD_BYTES];

    byte[] line = format.print(new ConsumerRecord(SOURCE, 0, 0, null, zeros, List.of()));

    assertThat(line.length).isLessThanOrEqualTo(format.maxLineBytes());
    assertThat(format.parse("t", line).orElseThrow().value()).isEqualTo(zeros);
  }

  @Test
  void blankLinesAreNoRecords() throws Exception {
    assertThat(format.parse("t", " \t".getBytes(UTF_8))).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          hello                                  | not valid JSON
          7                                      | not a JSON object
          [{"value": "v"}]                       | It is an array
          {"value": "v"                          | unfinished
          {"value": "v"} {"value": "w"}          | More follows
          {"vaule": "v"}                         | no field "vaule"
          {"value": {"a": 1}}                    | "value" must be a string
          {"key": 7}                             | "key" must be a string
          {"value": "a", "value": "b"}           | field "value" twice
          {key: "k"}                             | not valid JSON near byte
          {"value": "a", "valueBase64": "YQ=="}  | not both
          {"keyBase64": "*"}                     | "keyBase64" is not Base64
          {"value": "\\ud800"}                   | surrogate
          {"timestamp": -1}                      | "timestamp" must be
          {"timestamp": 1.5}                     | "timestamp" must be
          {"timestamp": "2026-01-01"}            | "timestamp" must be
          {"timestamp": 99999999999999999999}    | "timestamp" must be
          {"headers": {"h": "x"}}                | "headers" must be a list
          {"headers": [{"value": "x"}]}          | lacks its "key"
          {"headers": [{"name": "h"}]}           | no field "name"
          """)
  void aBadLineIsRefusedWithItsCause(String line, String cause) {
    assertThatThrownBy(() -> parse(line))
        .isInstanceOf(BadLineException.class)
        .hasMessageContaining(cause);
  }

  @Test
  void aNumberBeyondTheParsersLimitIsABadLine() {
    assertThatThrownBy(() -> parse("{\"timestamp\": " + "1".repeat(2000) + "}"))
        .isInstanceOf(BadLineException.class)
        .hasMessageContaining("too long");
  }

  @Test
  void anotherEncodingIsRefusedNotGuessedAt() {
    assertThatThrownBy(() -> format.parse("t", "{\"value\": \"é\"}".getBytes(ISO_8859_1)))
        .hasMessageContaining("not UTF-8");
  }

  @Test
  void utf16WithoutAMarkIsRefusedToo() {
    assertThatThrownBy(() -> format.parse("t", "{}".getBytes(UTF_16LE)))
        .hasMessageContaining("not UTF-8");
  }

  @Test
  void aLineMayBeginWithAByteOrderMark() throws Exception {
    assertThat(parse("\ufeff{\"value\": \"v\"}").value()).asString(UTF_8).isEqualTo("v");
  }

  @Test
  void tooManyHeadersAreRefused() {
    String headers =
        String.join(
            ",", Collections.nCopies(Limits.MAX_HEADERS_PER_RECORD + 1, "{\"key\": \"h\"}"));

    assertThatThrownBy(() -> parse("{\"headers\": [" + headers + "]}"))
        .hasMessageContaining("more than 4096 headers");
  }

  private ProducerRecord parse(String line) throws BadLineException {
    return format.parse("t", line.getBytes(UTF_8)).orElseThrow();
  }

  private static byte[] bytes(Random random) {
    var noise = new byte[random.nextInt(200)];
    random.nextBytes(noise);
    return switch (random.nextInt(4)) {
      case 0 -> null;
      case 1 -> new byte[0];
      case 2 -> noise;
      default -> text(random).getBytes(UTF_8);
    };
  }

  private static String text(Random random) {
    int[] codePoints =
        random
            .ints(random.nextInt(12), 0, random.nextBoolean() ? 0xa0 : Character.MAX_CODE_POINT)
            .filter(codePoint -> Character.getType(codePoint) != Character.SURROGATE)
            .toArray();
    return new String(codePoints, 0, codePoints.length);
  }
}
