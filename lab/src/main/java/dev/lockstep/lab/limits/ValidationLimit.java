package dev.lockstep.lab.limits;

import dev.lockstep.wire.Limits;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsResponseData;

/** The topics whose configs a CreateTopics with {@code validate_only} lists. It stores nothing. */
final class ValidationLimit implements Limit {

  private static final int LISTED = 128;
  private static final String PREFIX = "validated";

  private final LimitCluster cluster;

  ValidationLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    validate(LISTED);
  }

  @Override
  public void write(int round) {
    validate(LISTED);
  }

  @Override
  public void exceed() {
    validate(LISTED + 1);
  }

  @Override
  public void verify() {
    Checks.expect(
        cluster.admin().listTopics().stream().noneMatch(topic -> topic.name().startsWith(PREFIX)),
        "no topic to be created");
  }

  private void validate(int count) {
    var request = new CreateTopicsRequestData().setValidateOnly(true);
    for (int number = 0; number < count; number++) {
      request
          .topics()
          .add(
              new CreatableTopic()
                  .setName(Sizes.name(PREFIX + number, Limits.MAX_TOPIC_NAME_LENGTH))
                  .setNumPartitions(1)
                  .setReplicationFactor((short) 3));
    }
    var answers = cluster.kafka.call(PREFIX, request, 7, CreateTopicsResponseData.class).topics();
    Checks.expectCount(answers.size(), count, "valid topics");
    Checks.expectCount(
        answers.stream()
            .filter(topic -> topic.configs() != null && !topic.configs().isEmpty())
            .count(),
        LISTED,
        "topics with configs");
  }
}
