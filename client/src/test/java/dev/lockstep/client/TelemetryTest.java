package dev.lockstep.client;

import static dev.lockstep.client.ClientExamples.bytes;
import static dev.lockstep.client.Orders.ORDERS;
import static dev.lockstep.client.Orders.assertFails;
import static dev.lockstep.client.Orders.order;
import static dev.lockstep.client.Orders.send;
import static io.opentelemetry.api.common.AttributeKey.longKey;
import static io.opentelemetry.api.common.AttributeKey.stringKey;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.MoreCollectors;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerObserver;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Condition;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.Header;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.telemetry.MicrometerMetrics;
import dev.lockstep.client.telemetry.OpenTelemetryTracing;
import dev.lockstep.client.telemetry.Telemetry;
import dev.lockstep.wire.Limits;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.opentelemetry.api.OpenTelemetry;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.Scope;
import io.opentelemetry.context.propagation.ContextPropagators;
import io.opentelemetry.sdk.OpenTelemetrySdk;
import io.opentelemetry.sdk.testing.exporter.InMemorySpanExporter;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.data.SpanData;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

@Timeout(60)
class TelemetryTest {
  private static final TopicPartition FIRST = new TopicPartition(ORDERS, 0);
  private static final Duration LONG = Duration.ofSeconds(15);

  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();
  private final MeterRegistry registry = new SimpleMeterRegistry();
  private final InMemorySpanExporter spans = InMemorySpanExporter.create();
  private final OpenTelemetry openTelemetry =
      OpenTelemetrySdk.builder()
          .setTracerProvider(
              SdkTracerProvider.builder()
                  .addSpanProcessor(SimpleSpanProcessor.create(spans))
                  .build())
          .setPropagators(ContextPropagators.create(W3CTraceContextPropagator.getInstance()))
          .build();
  private final OpenTelemetryTracing tracing = OpenTelemetryTracing.of(openTelemetry);

  @AutoClose
  private final Lockstep client =
      TelemetryExamples.connect(cluster.servers(), registry, openTelemetry);

  private final Producer producer = client.producer().build();
  private final Consumer consumer = client.consumer().maxPollRecords(1).build();

  @BeforeEach
  void createTopic() {
    cluster.ensureTopic(ORDERS, 1);
    consumer.assign(List.of(FIRST));
  }

  private double gauge(String name) {
    return registry.get(name).gauge().value();
  }

  private SpanData span(String name) {
    return spans.getFinishedSpanItems().stream()
        .filter(span -> span.getName().equals(name))
        .collect(MoreCollectors.onlyElement());
  }

  @Test
  void metersCountWhatIsStoredReadAndRefused() {
    send(producer, "one").join();
    client
        .producer()
        .buildConditional()
        .append(List.of(order("two"), order("three")), Condition.endOffset(1));
    CompletableFuture<Acknowledgement> refused =
        producer.send(ProducerRecord.of("none", null, null));
    assertFails(refused, Reason.UNKNOWN_TOPIC, Outcome.NOT_WRITTEN);
    assertThat(refused.handle((stored, failure) -> failure).join())
        .isInstanceOf(WriteException.class);
    assertThat(consumer.poll(LONG)).hasSize(1);
    consumer.pause(List.of(FIRST));

    assertThat(registry.get("lockstep.producer.send").tag("topic", ORDERS).timer().count())
        .isEqualTo(3);
    assertThat(registry.get("lockstep.producer.bytes").counter().count()).isEqualTo(11);
    assertThat(
            registry
                .get("lockstep.producer.failures")
                .tags("reason", "UNKNOWN_TOPIC", "outcome", "NOT_WRITTEN")
                .counter()
                .count())
        .isEqualTo(1);
    assertThat(
            registry
                .get("lockstep.consumer.records")
                .tags("topic", ORDERS, "group", "(none)")
                .counter()
                .count())
        .isEqualTo(1);
    assertThat(registry.get("lockstep.consumer.bytes").counter().count()).isEqualTo(3);
    assertThat(gauge("lockstep.consumer.lag")).isEqualTo(2);
    assertThat(gauge("lockstep.consumer.paused")).isEqualTo(1);

    consumer.resume(List.of(FIRST));
    consumer.seek(FIRST, 9);
    assertThatThrownBy(() -> consumer.poll(LONG)).isInstanceOf(OffsetOutOfRangeException.class);
    assertThat(
            registry
                .get("lockstep.consumer.failures")
                .tag("reason", "OFFSET_OUT_OF_RANGE")
                .counter()
                .count())
        .isEqualTo(1);
    assertThat(gauge("lockstep.consumer.partitions")).isEqualTo(1);
    consumer.close();
    assertThat(gauge("lockstep.consumer.partitions")).isZero();
  }

  @Test
  void theBufferIsMeasuredUntilTheAcknowledgement() {
    Producer lingering =
        client.producer().linger(Duration.ofHours(1)).deliveryTimeout(Duration.ofHours(2)).build();
    var unused = send(lingering, "x".repeat(1000));
    assertThat(gauge("lockstep.producer.buffered")).isGreaterThan(1000);

    lingering.flush();
    assertThat(gauge("lockstep.producer.buffered")).isZero();
  }

  @Test
  void seriesAreBoundedHoweverManyTopicsAndGroupsThereAre() {
    MeterRegistry own = new SimpleMeterRegistry();
    MicrometerMetrics metrics = MicrometerMetrics.of(own);
    try (Lockstep measured =
        Lockstep.builder().servers(cluster.servers()).telemetry(metrics).build()) {
      for (int i = 0; i < 150; i++) {
        metrics
            .sending(ProducerRecord.of("topic-" + i, null, null))
            .ended(new Acknowledgement(0, 0), null);
        measured.consumer().buildInGroup("group-" + i).close();
      }
    }

    assertThat(own.get("lockstep.producer.send").timers()).hasSize(101);
    assertThat(own.get("lockstep.producer.send").tag("topic", "(other)").timer().count())
        .isEqualTo(50);
    assertThat(own.get("lockstep.consumer.lag").gauges()).hasSize(21);
  }

  @Test
  void aTraceGoesFromTheSenderThroughTheHandlerToWhatThatSends() {
    cluster.ensureTopic("invoices", 1);
    Span request = openTelemetry.getTracer("shop").spanBuilder("request").startSpan();
    try (Scope unused = request.makeCurrent()) {
      send(producer, "paid").join();
    }
    TelemetryExamples.handle(
        openTelemetry,
        consumer,
        record ->
            producer
                .send(ProducerRecord.of("invoices", null, null).withHeaders(record.headers()))
                .join());

    SpanData sent = span("send orders");
    assertThat(sent.getParentSpanId()).isEqualTo(request.getSpanContext().getSpanId());
    assertThat(sent.getKind()).isEqualTo(SpanKind.PRODUCER);
    assertThat(sent.getAttributes().asMap())
        .containsEntry(stringKey("messaging.system"), "lockstep")
        .containsEntry(stringKey("messaging.destination.name"), ORDERS)
        .containsEntry(stringKey("messaging.destination.partition.id"), "0")
        .containsEntry(longKey("messaging.lockstep.offset"), 0L);
    assertThat(span("poll orders").getLinks())
        .map(link -> link.getSpanContext().getSpanId())
        .containsExactly(sent.getSpanId());
    assertThat(span("process orders").getParentSpanId()).isEqualTo(sent.getSpanId());
    SpanData forwarded = span("send invoices");
    assertThat(forwarded.getParentSpanId()).isEqualTo(span("process orders").getSpanId());
    assertThat(cluster.records("invoices", 0).get(0).getHeadersList())
        .map(header -> header.getKey() + "=" + header.getValue().toStringUtf8())
        .singleElement()
        .asString()
        .startsWith("traceparent=00-" + sent.getTraceId() + "-" + forwarded.getSpanId());
  }

  @Test
  void aPollLinksToItsFirstRecordsOnly() {
    var context =
        new Header("traceparent", bytes("00-" + "a".repeat(32) + "-" + "b".repeat(16) + "-01"));
    ProducerRecord traced = order("paid").withHeaders(List.of(context));
    client
        .producer()
        .buildConditional()
        .append(Collections.nCopies(129, traced), Condition.endOffset(0));
    Consumer reader = client.consumer().maxPollRecords(129).build();
    reader.assign(List.of(FIRST));

    assertThat(reader.poll(LONG)).hasSize(129);

    assertThat(span("poll orders").getTotalRecordedLinks()).isEqualTo(128);
  }

  @Test
  void failuresMarkTheirSpansAndBadHeadersAreIgnored() {
    assertFails(
        producer.send(ProducerRecord.of("none", null, null)),
        Reason.UNKNOWN_TOPIC,
        Outcome.NOT_WRITTEN);
    var headers =
        List.of(new Header("traceparent", bytes("nonsense")), new Header("tracestate", null));
    var record = new ConsumerRecord(FIRST, 0, 0, null, null, headers);
    assertThatIllegalStateException()
        .isThrownBy(
            () ->
                tracing
                    .traced(
                        unused -> {
                          throw new IllegalStateException("No stock.");
                        })
                    .accept(record));

    assertThat(span("send none").getAttributes().get(stringKey("error.type")))
        .isEqualTo("UNKNOWN_TOPIC");
    SpanData processed = span("process orders");
    assertThat(processed.getStatus().getStatusCode()).isEqualTo(StatusCode.ERROR);
    assertThat(processed.getParentSpanContext().isValid()).isFalse();
  }

  @Test
  void aRecordWithNoRoomForAnotherHeaderGoesWithoutItsContext() {
    var headers = Collections.nCopies(Limits.MAX_HEADERS_PER_RECORD, new Header("h", null));

    producer.send(order("full").withHeaders(headers)).join();

    assertThat(cluster.records(ORDERS, 0).get(0).getHeadersCount()).isEqualTo(headers.size());
  }

  @Test
  void aFaultInTelemetryCostsNoRecord() {
    var faulty =
        new Telemetry() {
          @Override
          public Send sending(ProducerRecord record) {
            throw new IllegalStateException("Broken on purpose.");
          }

          @Override
          public void polled(
              ConsumerObserver.Subject consumer, List<ConsumerRecord> records, long nanos) {
            throw new NoSuchMethodError("As with too old a library.");
          }
        };
    try (Lockstep broken =
        Lockstep.builder().servers(cluster.servers()).telemetry(faulty).build()) {
      send(broken.producer().build(), "kept").join();
      Consumer reader = broken.consumer().build();
      reader.assign(List.of(FIRST));

      assertThat(reader.poll(LONG)).singleElement().returns(bytes("kept"), ConsumerRecord::value);
    }
  }
}
