package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.telemetry.MicrometerMetrics;
import dev.lockstep.client.telemetry.OpenTelemetryTracing;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.opentelemetry.api.OpenTelemetry;
import io.opentelemetry.api.baggage.Baggage;
import io.opentelemetry.api.baggage.propagation.W3CBaggagePropagator;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.Scope;
import io.opentelemetry.context.propagation.ContextPropagators;
import io.opentelemetry.context.propagation.TextMapPropagator;
import io.opentelemetry.instrumentation.kafkaclients.v2_6.KafkaTelemetry;
import io.opentelemetry.sdk.OpenTelemetrySdk;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.MemberDescription;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What the Java client and Kafka's, with OpenTelemetry's instrumentation, see of each other. */
@Tag("kafka")
class BothClientsTest extends OnKafkaCluster {
  private static final Duration POLL = Duration.ofMillis(50);

  private final OpenTelemetry openTelemetry =
      OpenTelemetrySdk.builder()
          .setPropagators(
              ContextPropagators.create(
                  TextMapPropagator.composite(
                      W3CTraceContextPropagator.getInstance(), W3CBaggagePropagator.getInstance())))
          .build();
  private final KafkaTelemetry kafkaTracing = KafkaTelemetry.create(openTelemetry);
  private final OpenTelemetryTracing tracing = OpenTelemetryTracing.of(openTelemetry);
  private final MeterRegistry registry = new SimpleMeterRegistry();
  private final Span request = openTelemetry.getTracer("shop").spanBuilder("request").startSpan();
  private final Context ofRequest =
      Context.root().with(request).with(Baggage.builder().put("customer", "zoë").build());
  private final String topic = newTopic(1);

  @AutoClose
  private final Lockstep lockstep =
      Lockstep.builder()
          .servers(cluster.servers())
          .telemetry(tracing)
          .telemetry(MicrometerMetrics.of(registry))
          .build();

  private void assertContinuesTheRequest(List<Context> handled) {
    assertThat(handled).hasSize(1);
    assertThat(Span.fromContext(handled.get(0)).getSpanContext().getTraceId())
        .isEqualTo(request.getSpanContext().getTraceId());
    assertThat(Baggage.fromContext(handled.get(0)).getEntryValue("customer")).isEqualTo("zoë");
  }

  @Test
  void theJavaClientContinuesKafkasTraceAndShowsItsNameToKafkasAdmin() throws Exception {
    try (Scope unused = ofRequest.makeCurrent()) {
      kafkaTracing
          .wrap(producer())
          .send(new org.apache.kafka.clients.producer.ProducerRecord<>(topic, "paid"))
          .get();
    }
    var handled = new ArrayList<Context>();
    try (GroupConsumer member =
            lockstep.consumer().memberName("till 7").commitManually().buildInGroup(topic);
        Admin admin = Admin.create(settingsWith())) {
      member.subscribe(List.of(topic));
      eventually()
          .pollInSameThread()
          .until(
              () -> {
                member.poll(POLL).forEach(tracing.traced(record -> handled.add(Context.current())));
                return !handled.isEmpty();
              });
      member.commit();

      assertContinuesTheRequest(handled);
      assertThat(admin.describeConsumerGroups(List.of(topic)).all().get().get(topic).members())
          .map(MemberDescription::clientId)
          .containsExactly("till 7");
      assertThat(registry.get("lockstep.consumer.records").tag("group", topic).counter().count())
          .isEqualTo(1);
      eventually()
          .until(
              () -> registry.find("lockstep.consumer.commit").tag("result", "OK").timer() != null);
    }
  }

  @Test
  void kafkasClientContinuesTheJavaClientsTraceAndShowsItsNameToTheJavaAdmin() {
    try (Scope unused = ofRequest.makeCurrent();
        Producer producer = lockstep.producer().build()) {
      producer.send(ProducerRecord.of(topic, null, new byte[1])).join();
    }
    var handled = new ArrayList<Context>();
    var member =
        kafkaTracing.wrap(
            consumer("group.id", topic, "client.id", "till-8", "auto.offset.reset", "earliest"));
    member.subscribe(List.of(topic));
    eventually()
        .pollInSameThread()
        .until(
            () -> {
              member.poll(POLL).forEach(record -> handled.add(Context.current()));
              return !handled.isEmpty();
            });

    assertContinuesTheRequest(handled);
    assertThat(lockstep.admin().groups().describe(topic).members())
        .map(described -> described.name().orElseThrow() + " at " + described.host().orElseThrow())
        .containsExactly("till-8 at 127.0.0.1");
  }
}
