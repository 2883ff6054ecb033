package shop;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.producer.Compression;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.telemetry.MicrometerMetrics;
import io.micrometer.core.instrument.MeterRegistry;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

/**
 * Spring closes both beans at shutdown, after the last request: first the producer, which flushes.
 */
@SpringBootApplication
public class Shop {
  static final String TOPIC = "purchases";

  public static void main(String[] arguments) {
    SpringApplication.run(Shop.class, arguments);
  }

  @Bean
  Lockstep lockstep(@Value("${lockstep.servers}") String servers, MeterRegistry registry) {
    return Lockstep.builder().servers(servers).telemetry(MicrometerMetrics.of(registry)).build();
  }

  @Bean
  Producer producer(Lockstep lockstep) {
    return lockstep.producer().compression(Compression.ZSTD).build();
  }
}
