"""Usage: produce SERVERS TOPIC | consume SERVERS TOPIC GROUP

The producer sends the lines of stdin, and prints each once it is acknowledged.
The consumer prints what it reads.
"""

import signal
import sys

from confluent_kafka import Consumer, Producer


def report(error, record):
    if error:
        print(error, file=sys.stderr)
    else:
        print(record.value().decode(), flush=True)


def produce(servers, topic):
    producer = Producer({"bootstrap.servers": servers})
    for line in map(str.strip, sys.stdin):
        producer.produce(topic, key=line, value=line, on_delivery=report)
        producer.poll(0)
    producer.flush()


def consume(servers, topic, group):
    consumer = Consumer(
        {
            "bootstrap.servers": servers,
            "group.id": group,
            "auto.offset.reset": "earliest",
        }
    )
    # Closing commits, so it must not come between a poll and its print.
    signals = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    consumer.subscribe([topic])
    while not signals:
        record = consumer.poll(0.5)
        if record is not None:
            report(record.error(), record)
    consumer.close()


{"produce": produce, "consume": consume}[sys.argv[1]](*sys.argv[2:])
