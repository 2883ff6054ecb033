package dev.lockstep.server.security.audit;

import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_REPLICAS;
import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.api.v1.Reason.REASON_TOPIC_EXISTS;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import com.google.common.io.MoreFiles;
import dev.lockstep.api.v1.AuditEvent;
import dev.lockstep.api.v1.DeleteTopicRequest;
import dev.lockstep.api.v1.ReadAuditLogRequest;
import dev.lockstep.api.v1.ReadAuditLogResponse;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.security.Tokens;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AuditLogTest {
  private static final long SIZE = 1 << 20;
  private static final Source SOURCE = new Source(Source.Protocol.GRPC, "192.0.2.1", "Call");

  private final ApiException denied = new ApiException(REASON_PERMISSION_DENIED, "No.");
  private final AtomicInteger failures = new AtomicInteger();
  private volatile Instant now = Instant.parse("2027-01-31T09:00:00Z");
  @TempDir private Path directory;
  private AuditLog log;

  @BeforeEach
  void open() throws IOException {
    log = new AuditLog("n1", directory, SIZE, () -> now, failures::incrementAndGet);
  }

  @AfterEach
  void close() throws IOException {
    log.close();
  }

  @Test
  void aChangeIsOneLineThatSaysWhoDidWhatFromWhere() throws IOException {
    delete("ada", "orders").join();
    var unused = read(false);

    assertThat(directory.resolve("audit/changes-00000001-2027-01-31.jsonl"))
        .hasContent(
            """
            {"time":"2027-01-31T09:00:00.000Z","node":"n1","outcome":"changed","caller":"ada",\
            "source":"192.0.2.1","protocol":"grpc","action":"DeleteTopic","request":"name: \\"orders\\""}""");
  }

  @Test
  void aChangeThatMayHaveBeenMadeIsKeptWithTheChangesAndOneThatWasNotIsNot() {
    var lost =
        new ApiException(REASON_NOT_ENOUGH_REPLICAS, "No quorum.").withOutcome(OUTCOME_UNKNOWN);
    for (ApiException failure :
        List.of(lost, new ApiException(REASON_TOPIC_EXISTS, "It exists."))) {
      assertThatThrownBy(change("ada", deletion("orders"), failedFuture(failure))::join)
          .hasCause(failure);
    }

    assertThat(read(false))
        .extracting(AuditEvent::getOutcome, AuditEvent::getDetail)
        .containsExactly(tuple("unknown", "No quorum."));
    assertThat(read(true))
        .extracting(AuditEvent::getOutcome, AuditEvent::getDetail)
        .containsExactly(tuple("failed", "It exists."));
  }

  @Test
  void aChangeUnderWayWhenTheNodeStopsIsRecordedOnceAtItsNextStart() throws IOException {
    var unused = change("ada", deletion("orders"), new CompletableFuture<>());
    for (int restart = 0; restart < 2; restart++) {
      close();
      open();
      assertThat(read(false))
          .extracting(AuditEvent::getOutcome, AuditEvent::getRequest)
          .containsExactly(tuple("unknown", "name: \"orders\""));
    }
  }

  @Test
  void aFloodOfChangesIsRefusedBeforeItPushesOutAnyOrKeepsOthersOut() throws IOException {
    delete("mallory", "evidence").join();
    int made = 1;
    for (int day = 0; day < 31; day++) {
      made += floodWithChanges("mallory");
      delete("ada", "day" + day).join();
      made += 1 + floodWithChanges("accomplice") + floodWithChanges("another");
      now = now.plus(Duration.ofDays(1));
    }

    List<AuditEvent> changes = read(false);
    assertThat(changes).hasSize(made);
    assertThat(changes.get(0).getRequest()).contains("evidence");
    assertThat(bytesOnDisk()).isLessThan(SIZE);
  }

  @Test
  void linesThatOverdrawEachDayPushOutNoneOfThirtyDays() {
    delete("ada", "evidence").join();
    for (int day = 0; day <= 30; day++) {
      for (String caller : List.of("first", "second", "third")) {
        var unused = catchThrowable(() -> delete(caller, "x".repeat(16_000)).join());
      }
      now = now.plus(Duration.ofDays(1));
    }

    assertThat(read(false)).hasSizeGreaterThan(30).first().returns("ada", AuditEvent::getCaller);
  }

  @Test
  void countedRoutineChangesGetTheirLineAtTheEndOfTheHour() {
    // The hour begins with the log's first write.
    delete("ada", "orders").join();
    for (int i = 0; i < 12; i++) {
      change("job", deletion("offset").routineOn("group"), completedFuture(true)).join();
    }
    now = now.plus(Duration.ofHours(1)).minusMillis(1);
    delete("ada", "invoices").join();
    assertThat(read(false)).allMatch(event -> event.getCount() == 0);

    now = now.plusMillis(1);

    await()
        .atMost(LocalCluster.PATIENCE)
        .until(() -> read(false).stream().anyMatch(event -> event.getCount() == 2));
  }

  @Test
  void theOldestChangesGoOnlyWhenTheLogIsFull() throws IOException {
    for (int day = 0; day < 90; day++) {
      var unused = floodWithChanges("mallory");
      now = now.plus(Duration.ofDays(1));
    }

    assertThat(read(false).get(0).getTime()).isBetween("2027-02-01", "2027-03-31");
    assertThat(bytesOnDisk()).isBetween(SIZE / 2, SIZE);
  }

  @Test
  void aFloodOfRefusalsIsCountedAndHidesNeitherAChangeNorAnotherCaller() throws IOException {
    delete("ada", "orders").join();
    IntStream.range(0, 100_000)
        .forEach(i -> log.refused("mallory", SOURCE.withCall("Call" + i), denied));
    log.refused("bob", SOURCE, denied);
    close();
    open();

    List<AuditEvent> refusals = read(true);
    assertThat(refusals)
        .hasSizeLessThan(1000)
        .anyMatch(event -> event.getCaller().equals("bob") && event.getCount() == 0);
    assertThat(refusals.stream().mapToInt(event -> Math.max(1, event.getCount())).sum())
        .isEqualTo(100_001);
    assertThat(read(false)).hasSize(1);
  }

  @Test
  void refusalsFromManyAddressesStayWithinTheirShareOfTheDisk() throws IOException {
    delete("ada", "orders").join();
    for (int i = 0; i < 2000; i++) {
      log.refused("", new Source(Source.Protocol.KAFKA, "2001:db8::" + i, "Call"), denied);
      if (i % 40 == 0) {
        var unused = page(ReadAuditLogRequest.newBuilder());
      }
    }

    assertThat(read(true))
        .hasSizeLessThan(2000)
        .last()
        .returns("2001:db8::1999", AuditEvent::getSource);
    assertThat(read(false)).hasSize(1);
    assertThat(bytesOnDisk()).isLessThan(SIZE / 4);
  }

  @Test
  void routineChangesAreCountedBeyondTheFirstFewAndNeverRefused() throws IOException {
    IntStream.range(0, 5000)
        .forEach(
            i ->
                change("job", deletion("offset " + i).routineOn("group"), completedFuture(true))
                    .join());
    delete("job", "orders").join();
    close();
    open();

    List<AuditEvent> changes = read(false);
    assertThat(changes)
        .hasSizeLessThan(30)
        .last()
        .matches(event -> event.getRequest().contains("offset 4999"));
    assertThat(changes.stream().mapToInt(event -> Math.max(1, event.getCount())).sum())
        .isEqualTo(5001);
  }

  @Test
  void noFloodHidesAnotherCallersRoutineChange() {
    for (String caller : List.of("mallory", "accomplice")) {
      var unused = floodWithChanges(caller);
    }
    for (int i = 0; i < 12_000; i++) {
      var source = new Source(Source.Protocol.KAFKA, "2001:db8::" + i % 10, "Call");
      var author = new AuditLog.Author("job", source, /* exempt= */ false, Runnable::run);
      log.change(
              author,
              deletion("").routineOn("group" + i),
              () -> completedFuture(true),
              answer -> "")
          .join();
    }
    change("ada", deletion("reset").routineOn("billing"), completedFuture(true)).join();

    assertThat(read(false))
        .last()
        .returns("ada", AuditEvent::getCaller)
        .returns(0, AuditEvent::getCount);
  }

  @Test
  void beyondItsAllowanceARoutineChangeStillHasALine() {
    for (int i = 0; i < 50; i++) {
      change("job", deletion("topic" + i).routineOn("topic" + i), completedFuture(true)).join();
    }

    assertThat(read(true)).hasSize(50 - read(false).size()).isNotEmpty();
  }

  @Test
  void failedAttemptsDoNotTakeTheLineOfARoutineChange() {
    Change reset = deletion("reset").routineOn("billing");
    var refusal = new ApiException(REASON_TOPIC_EXISTS, "Not yet.");
    for (int attempt = 0; attempt < 10; attempt++) {
      assertThatThrownBy(change("ada", reset, failedFuture(refusal))::join).hasCause(refusal);
    }
    change("ada", reset, completedFuture(true)).join();

    assertThat(read(false)).extracting(AuditEvent::getOutcome).containsExactly("changed");
  }

  @Test
  void littleOfARoutineChangeIsKeptInMemory() throws IOException {
    Change huge = deletion("x".repeat(100_000)).routineOn("x".repeat(100_000));
    IntStream.range(0, 20).forEach(i -> change("job", huge, completedFuture(true)).join());
    close();
    open();

    assertThat(huge.routineOn().orElseThrow()).hasSizeLessThan(1000);
    assertThat(read(true))
        .filteredOn(event -> event.getCount() > 0)
        .singleElement()
        .matches(event -> event.getRequest().length() == 512);
  }

  @Test
  void refusalsFromManyAddressesAtOnceLeaveALineForANewcomer() {
    for (int i = 0; i < 4000; i++) {
      log.refused("", new Source(Source.Protocol.KAFKA, "192.0.2." + i % 20, "Call" + i), denied);
    }
    log.refused("bob", SOURCE, denied);

    assertThat(read(true)).last().returns("bob", AuditEvent::getCaller);
  }

  @Test
  void aNameCanNeitherForgeALineNorCarryATokenIntoTheLog() {
    String token = Tokens.create("");
    delete("ada", "a\"}\n{\"caller\":\"bob\"}\u2028 " + token).join();

    assertThat(read(false))
        .singleElement()
        .returns("ada", AuditEvent::getCaller)
        .extracting(AuditEvent::getRequest)
        .asString()
        .contains("bob")
        .doesNotContain(token);
  }

  @Test
  void aRequestMayBeCutInTheMiddleOfACharacter() {
    for (String shift : List.of("", "x")) {
      change(
              "ada" + shift,
              Change.described("Test", () -> shift + "😀".repeat(9000)),
              completedFuture(true))
          .join();
      now = now.plus(Duration.ofDays(1));
    }

    assertThat(read(false)).hasSize(2).allMatch(event -> event.getRequest().endsWith("..."));
  }

  @Test
  void halfALineFromACrashSpoilsNoOther() throws IOException {
    delete("ada", "first").join();
    close();
    Files.writeString(
        directory.resolve("audit/changes-00000001-2027-01-31.jsonl"), "{\"time\":\"20", APPEND);
    open();
    delete("ada", "second").join();

    assertThat(read(false))
        .extracting(AuditEvent::getRequest)
        .containsExactly("name: \"first\"", "name: \"second\"");
  }

  @Test
  void aLogThatCannotBeWrittenStopsNoChangeAndCatchesUpLater() throws IOException {
    Path inTheWay = Files.createFile(directory.resolve("audit"));
    assertThat(delete("ada", "orders").join()).isTrue();
    await().atMost(LocalCluster.PATIENCE).until(() -> failures.get() > 0);
    Files.delete(inTheWay);

    await().atMost(LocalCluster.PATIENCE).until(() -> read(false).size() == 1);
  }

  @Test
  void aReaderGetsOnlyWhatIsSinceItsTime() {
    for (Duration step : List.of(Duration.ofDays(1), Duration.ofMinutes(1), Duration.ZERO)) {
      delete("ada", now.toString()).join();
      now = now.plus(step);
    }

    assertThat(
            page(ReadAuditLogRequest.newBuilder().setSinceMs(now.toEpochMilli())).getEventsList())
        .extracting(AuditEvent::getTime)
        .containsExactly("2027-02-01T09:01:00.000Z");
    assertThatThrownBy(() -> page(ReadAuditLogRequest.newBuilder().setPageToken("../journal")))
        .hasMessageContaining("page_token");
  }

  /** Returns how many were made before the refusal. */
  private int floodWithChanges(String caller) {
    var made = new ArrayList<CompletableFuture<Boolean>>();
    Throwable refusal =
        catchThrowable(
            () ->
                IntStream.range(0, 1000).forEach(i -> made.add(delete(caller, "x".repeat(1000)))));
    assertThat(refusal).hasMessageContaining("audit-size");
    made.forEach(CompletableFuture::join);
    return made.size();
  }

  private CompletableFuture<Boolean> delete(String caller, String topic) {
    return change(caller, deletion(topic), completedFuture(true));
  }

  private static Change deletion(String topic) {
    return Change.of(DeleteTopicRequest.newBuilder().setName(topic).build());
  }

  private CompletableFuture<Boolean> change(
      String caller, Change change, CompletableFuture<Boolean> outcome) {
    var author = new AuditLog.Author(caller, SOURCE, /* exempt= */ false, Runnable::run);
    return log.change(author, change, () -> outcome, answer -> "");
  }

  private List<AuditEvent> read(boolean access) {
    var events = new ArrayList<AuditEvent>();
    var request = ReadAuditLogRequest.newBuilder().setAccess(access);
    do {
      ReadAuditLogResponse page = page(request);
      events.addAll(page.getEventsList());
      request.setPageToken(page.getNextPageToken());
    } while (!request.getPageToken().isEmpty());
    return events;
  }

  private ReadAuditLogResponse page(ReadAuditLogRequest.Builder request) {
    return log.read(request.build(), Runnable::run).join();
  }

  private long bytesOnDisk() throws IOException {
    return MoreFiles.listFiles(directory.resolve("audit")).stream()
        .mapToLong(file -> file.toFile().length())
        .sum();
  }
}
