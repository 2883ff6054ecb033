package dev.lockstep.lab.limits;

import java.time.Duration;
import java.util.Objects;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.jspecify.annotations.Nullable;

/** A Kafka connection to a node that stays up, which falls idle while another is dead. */
final class IdleConnectionLimit implements Limit {
  private final Timeout idle = new Timeout("the idle connection", Duration.ofMinutes(10));
  private final LimitCluster cluster;
  private @Nullable KafkaConnection connection;

  IdleConnectionLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    connection = cluster.kafka.connect(LimitCluster.SURVIVOR, 1);
  }

  @Override
  public void write(int round) {
    idle.start();
    var answer =
        Objects.requireNonNull(connection).exchangeUnlessClosed(new ApiVersionsRequestData(), 0);
    Checks.expect(answer.isPresent(), "an answer");
  }

  /** Time exceeds it, in {@link #verify}. */
  @Override
  public void exceed() {}

  @Override
  public void verify() {
    idle.expectEnd(Objects.requireNonNull(connection)::isClosedByNode);
  }

  @Override
  public void close() {
    if (connection != null) {
      connection.close();
    }
  }
}
