"""Usage: SERVERS FUNCTION [ARGUMENT...]. It works alike on Kafka and on Lockstep."""

import sys

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic

PARTITIONS = 3
TIMEOUT_SECONDS = 20

servers, function, *arguments = sys.argv[1:]
admin = AdminClient({"bootstrap.servers": servers})


def results(futures):
    return [future.result(TIMEOUT_SECONDS) for future in futures.values()]


def partitions(topic, offset):
    return [TopicPartition(topic, number, offset) for number in range(PARTITIONS)]


def topics():
    print(*admin.list_topics(timeout=TIMEOUT_SECONDS).topics, sep="\n")


def create(topic, *settings):
    config = dict(setting.split("=") for setting in settings)
    results(admin.create_topics([NewTopic(topic, PARTITIONS, config=config)]))


def delete(*names):
    results(admin.delete_topics(list(names)))


def empty(topic):
    results(admin.delete_records(partitions(topic, OFFSET_END)))


def setting(topic, key):
    [settings] = results(admin.describe_configs([ConfigResource("topic", topic)]))
    print(settings[key].value)


def offsets(group):
    request = ConsumerGroupTopicPartitions(group)
    [answer] = results(admin.list_consumer_group_offsets([request]))
    for each in answer.topic_partitions:
        if each.offset > 0:
            print(each.topic, each.partition, each.offset)


def dump(topic):
    consumer = Consumer(
        {
            "bootstrap.servers": servers,
            "group.id": "unused",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
        }
    )
    consumer.assign(partitions(topic, OFFSET_BEGINNING))
    ended = set()
    while len(ended) < PARTITIONS:
        record = consumer.poll(TIMEOUT_SECONDS)
        if record is None:
            sys.exit(f"The read of {topic} does not reach its end.")
        elif not record.error():
            print(record.partition(), record.value().decode())
        elif record.error().code() == KafkaError._PARTITION_EOF:
            ended.add(record.partition())
        else:
            raise KafkaException(record.error())
    consumer.close()


globals()[function](*arguments)
