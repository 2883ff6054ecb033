"""As with_confluent_kafka.py."""

import logging
import sys

from kafka import KafkaConsumer, KafkaProducer


def acknowledged(line, _metadata):
    print(line, flush=True)


def produce(servers, topic):
    producer = KafkaProducer(bootstrap_servers=servers.split(","))
    for line in map(str.strip, sys.stdin):
        sent = producer.send(topic, key=line.encode(), value=line.encode())
        sent.add_callback(acknowledged, line).add_errback(print, file=sys.stderr)
    producer.flush()
    producer.close()


def consume(servers, topic, group):
    for record in KafkaConsumer(
        topic,
        bootstrap_servers=servers.split(","),
        group_id=group,
        auto_offset_reset="earliest",
    ):
        print(record.value.decode(), flush=True)


logging.basicConfig()
{"produce": produce, "consume": consume}[sys.argv[1]](*sys.argv[2:])
