package dev.lockstep.client.telemetry;

import dev.lockstep.client.consumer.ConsumerObserver;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.Header;
import io.opentelemetry.api.OpenTelemetry;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanBuilder;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.Scope;
import java.time.Instant;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Makes spans by OpenTelemetry's conventions for messaging, and carries their context in the
 * headers that its instrumentation of Kafka uses. It needs {@code
 * io.opentelemetry:opentelemetry-api}.
 *
 * <p>Each record that is sent has a {@code send} span, and each poll that returns records a {@code
 * poll} span with links to those. {@link #traced} continues a record's trace in its handler.
 */
public final class OpenTelemetryTracing implements Telemetry {
  /** The SDK's default, beyond which it drops them. */
  private static final int MAX_LINKS = 128;

  private static final String PARTITION = "messaging.destination.partition.id";
  private static final String OFFSET = "messaging.lockstep.offset";

  private final Tracer tracer;
  private final HeaderPropagation propagation;

  private OpenTelemetryTracing(OpenTelemetry openTelemetry) {
    tracer = openTelemetry.getTracer("dev.lockstep.client");
    propagation = new HeaderPropagation(openTelemetry.getPropagators().getTextMapPropagator());
  }

  /** Its propagators choose the headers, which are W3C's if it was configured automatically. */
  public static OpenTelemetryTracing of(OpenTelemetry openTelemetry) {
    return new OpenTelemetryTracing(openTelemetry);
  }

  /** The current context with the span and the baggage that the record carries, if any. */
  public Context contextOf(ConsumerRecord record) {
    return propagation.extract(Context.current(), record.headers());
  }

  /**
   * Runs the handler in a {@code process} span for each record, so that what it sends continues the
   * trace. The span's parent is the record's {@code send}, unless another span is current. It
   * always has a link to the {@code send}.
   */
  public Consumer<ConsumerRecord> traced(Consumer<? super ConsumerRecord> handler) {
    return record -> process(record, handler);
  }

  private void process(ConsumerRecord record, Consumer<? super ConsumerRecord> handler) {
    Span ambient = Span.current();
    Context parent =
        ambient.getSpanContext().isValid() ? contextOf(record).with(ambient) : contextOf(record);
    SpanBuilder builder =
        span("process", "process", record.topic(), SpanKind.CONSUMER)
            .setParent(parent)
            .setAttribute(PARTITION, Integer.toString(record.partition()))
            .setAttribute(OFFSET, record.offset());
    link(builder, record.headers());
    Span span = builder.startSpan();
    try (Scope unused = parent.with(span).makeCurrent()) {
      handler.accept(record);
    } catch (RuntimeException | Error e) {
      fail(span.recordException(e), e);
      throw e;
    } finally {
      span.end();
    }
  }

  @Override
  public Send sending(ProducerRecord record) {
    SpanBuilder builder = span("send", "send", record.topic(), SpanKind.PRODUCER);
    link(builder, record.headers());
    Span span = builder.startSpan();
    ProducerRecord carrying =
        record.withHeaders(propagation.inject(Context.current().with(span), record.headers()));
    return new Send() {
      @Override
      public ProducerRecord record() {
        return carrying;
      }

      @Override
      public void ended(@Nullable Acknowledgement acknowledgement, @Nullable Throwable failure) {
        if (failure != null) {
          fail(span, failure);
        } else if (acknowledgement != null && span.isRecording()) {
          span.setAttribute(PARTITION, Integer.toString(acknowledgement.partition()))
              .setAttribute(OFFSET, acknowledgement.offset());
        }
        span.end();
      }
    };
  }

  @Override
  public void polled(ConsumerObserver.Subject consumer, List<ConsumerRecord> records, long nanos) {
    String first = records.get(0).topic();
    boolean oneTopic = records.stream().allMatch(record -> record.topic().equals(first));
    SpanBuilder builder =
        past(span("poll", "receive", oneTopic ? first : null, SpanKind.CLIENT), consumer, nanos)
            .setAttribute("messaging.batch.message_count", records.size());
    records.stream().limit(MAX_LINKS).forEach(record -> link(builder, record.headers()));
    builder.startSpan().end(Instant.now());
  }

  @Override
  public void pollFailed(ConsumerObserver.Subject consumer, LockstepException failure, long nanos) {
    Span span = past(span("poll", "receive", null, SpanKind.CLIENT), consumer, nanos).startSpan();
    fail(span, failure);
    span.end(Instant.now());
  }

  /** A poll that finds nothing gets no span, so one can begin only in hindsight. */
  private static SpanBuilder past(
      SpanBuilder builder, ConsumerObserver.Subject consumer, long nanos) {
    consumer
        .group()
        .ifPresent(group -> builder.setAttribute("messaging.consumer.group.name", group));
    return builder.setStartTimestamp(Instant.now().minusNanos(nanos));
  }

  private SpanBuilder span(String operation, String type, @Nullable String topic, SpanKind kind) {
    SpanBuilder builder =
        tracer
            .spanBuilder(topic == null ? operation : operation + " " + topic)
            .setSpanKind(kind)
            .setAttribute("messaging.system", "lockstep")
            .setAttribute("messaging.operation.name", operation)
            .setAttribute("messaging.operation.type", type);
    return topic == null ? builder : builder.setAttribute("messaging.destination.name", topic);
  }

  private void link(SpanBuilder builder, List<Header> headers) {
    SpanContext carried =
        Span.fromContext(propagation.extract(Context.root(), headers)).getSpanContext();
    if (carried.isValid()) {
      builder.addLink(carried);
    }
  }

  private static void fail(Span span, Throwable failure) {
    span.setAttribute("error.type", ErrorType.of(failure))
        .setStatus(StatusCode.ERROR, String.valueOf(failure.getMessage()));
  }
}
