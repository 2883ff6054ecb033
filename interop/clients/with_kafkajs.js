// As with_confluent_kafka.py.

import { createInterface } from "node:readline";
import { Kafka } from "kafkajs";

const [command, servers, topic, groupId] = process.argv.slice(2);
// By default it logs to stdout.
const logCreator = () => (entry) => console.error(JSON.stringify(entry.log));
const kafka = new Kafka({ brokers: servers.split(","), logCreator });

async function produce() {
  const producer = kafka.producer();
  await producer.connect();
  for await (const line of createInterface({ input: process.stdin })) {
    await producer.send({ topic, messages: [{ key: line, value: line }] });
    console.log(line);
  }
  await producer.disconnect();
}

async function consume() {
  const consumer = kafka.consumer({ groupId });
  await consumer.connect();
  await consumer.subscribe({ topic, fromBeginning: true });
  await consumer.run({ eachMessage: async ({ message }) => console.log(String(message.value)) });
}

await { produce, consume }[command]();
