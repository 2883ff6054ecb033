// Creates a topic, writes two records and reads them back, with a client generated from the .proto
// files alone. Any node will do: it forwards what it does not lead.
//
// Usage: node client.js [HOST:PORT [NEW_TOPIC]]

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const [address = "127.0.0.1:9401", topic = "node-example"] = process.argv.slice(2);

const definitions = protoLoader.loadSync(["lockstep/v1/admin.proto", "lockstep/v1/log.proto"], {
  // Where the files are in a checkout, and where in the release archive.
  includeDirs: ["../../proto/src/main/protobuf", "../../proto"].map((directory) =>
    fileURLToPath(new URL(directory, import.meta.url)),
  ),
  longs: String,
  arrays: true,
});
const { Admin, Log } = grpc.loadPackageDefinition(definitions).lockstep.v1;
const admin = new Admin(address, grpc.credentials.createInsecure());
const log = new Log(address, grpc.credentials.createInsecure());

const RETRIABLE = [
  grpc.status.UNAVAILABLE,
  grpc.status.RESOURCE_EXHAUSTED,
  grpc.status.DEADLINE_EXCEEDED,
];

// Makes a unary call, and retries it while the cluster elects a leader or is busy.
async function call(service, method, request) {
  const send = promisify(service[method]).bind(service);
  for (let attempt = 1; ; attempt++) {
    try {
      return await send(request, { deadline: Date.now() + 15_000 });
    } catch (error) {
      if (attempt === 10 || !RETRIABLE.includes(error.code)) throw error;
      await sleep(attempt * 100);
    }
  }
}

async function produce() {
  // Under a producer id and a sequence, a batch is stored once however often it is sent.
  const { producerId } = await call(log, "RegisterProducer", {});
  let sequence = 0;
  for (const text of ["hello", "hello again"]) {
    const records = [{ key: Buffer.from("greeting"), value: Buffer.from(text) }];
    const producer = { producerId, sequence };
    const { baseOffset } = await call(log, "Produce", { topic, partition: 0, records, producer });
    sequence += records.length;
    console.log(`wrote offset ${baseOffset}`);
  }
}

async function consume() {
  const end = await call(log, "GetOffset", { topic, partition: 0, kind: "OFFSET_KIND_LATEST" });
  let offset = "0";
  while (BigInt(offset) < BigInt(end.offset)) {
    const position = { topic, partition: 0, offset };
    const { records, nextOffset } = await call(log, "Fetch", { position, maxWaitMs: 5000 });
    for (const record of records) {
      console.log(`read offset ${record.offset}: ${record.key} = ${record.value}`);
    }
    offset = nextOffset;
  }
}

try {
  await call(admin, "CreateTopic", { name: topic, requestId: randomUUID() });
  await produce();
  await consume();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  admin.close();
  log.close();
}
