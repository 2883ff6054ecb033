package dev.lockstep.server.listener.kafka;

import com.google.common.base.Throwables;
import dev.lockstep.server.listener.kafka.api.ProtocolViolation;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.ssl.NotSslRecordException;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells the operator why a connection was closed, since its client mostly cannot be told. */
final class DisconnectLog {
  private static final Logger LOG = LoggerFactory.getLogger(DisconnectLog.class);
  private static final TokenBucket WARNINGS = new TokenBucket(10, Duration.ofSeconds(10));

  private DisconnectLog() {}

  static void report(String host, Throwable cause) {
    if (!(cause instanceof IOException) && WARNINGS.tryTake()) {
      explain(cause)
          .ifPresentOrElse(
              why -> LOG.warn("Closed a Kafka connection from {}. {}", host, why),
              () -> LOG.error("A Kafka connection from {} failed", host, cause));
    }
  }

  /** Empty if the fault is not the client's. */
  static Optional<String> explain(Throwable cause) {
    if (cause instanceof ProtocolViolation || cause instanceof ApiException) {
      return Optional.ofNullable(cause.getMessage());
    } else if (!(cause instanceof DecoderException)) {
      return Optional.empty();
    } else if (cause.getCause() instanceof NotSslRecordException) {
      return Optional.of("It uses no TLS: set security.protocol to SSL or SASL_SSL.");
    }
    return Optional.of(
        "Its TLS failed: %s. Each side must trust the other's authority, and the node's certificate must have the host in kafka-advertise."
            .formatted(
                UserText.quote(String.valueOf(Throwables.getRootCause(cause).getMessage()))));
  }
}
