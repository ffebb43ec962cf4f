// Plays one round at a player's own table, and prints what it paid.
//   npm ci && npm run build && npm start -- localhost:9092
import { randomUUID } from "node:crypto";
import { Kafka, Partitioners, logLevel } from "kafkajs";
import "./codecs.js";
import type { Command } from "./generated/command.js";
import type { Event } from "./generated/event.js";

const [bootstrap = "localhost:9092", prefix = "blackjack"] = process.argv.slice(2);
const table = randomUUID(); // A real gateway keeps one for each player, for good.
const player = "p7";

const kafka = new Kafka({ brokers: bootstrap.split(","), logLevel: logLevel.ERROR });
const producer = kafka.producer({
  createPartitioner: Partitioners.DefaultPartitioner, // Java's, which is also the service's.
  allowAutoTopicCreation: false,
});
const consumer = kafka.consumer({
  groupId: `${prefix}.gateway.${randomUUID()}`,
  readUncommitted: false,
  allowAutoTopicCreation: false,
  maxWaitTimeInMs: 100,
});

async function send(topic: "control" | "bets" | "actions", command: Command): Promise<void> {
  const messages = [{ key: command.table, value: JSON.stringify(command) }];
  await producer.send({ topic: `${prefix}.${topic}`, messages });
}

/** Answers one event, and says whether the round is settled. */
async function answer(event: Event): Promise<boolean> {
  if (event.type === "round_opened" && event.round === 1) {
    // Here the wallet takes 1000 under this id. See the wallet's rule.
    await send("bets", {
      type: "place_bet",
      id: randomUUID(),
      table,
      round_id: event.round_id,
      player,
      currency: "EUR",
      stakes: { "1": 500, "2": 500 },
      client_seed: randomUUID(),
      valid_until: Date.now() + 60_000,
      meta: { ticket: "T-1" },
    });
  } else if (event.type === "window_opened") {
    const { round_id, window } = event;
    for (const hand of Object.keys(event.hands)) {
      const fields = { id: randomUUID(), table, round_id, player, window, hand };
      await send("actions", { type: event.kind === "turn" ? "stand" : "decline", ...fields });
    }
  } else if (event.type === "command_rejected") {
    throw new Error(`${event.reason}: ${event.detail}`);
  } else if (event.type === "player_settled") {
    const net: number = event.payout - event.staked;
    console.log(JSON.stringify({ ticket: event.meta?.ticket, payout: event.payout, net }));
    return true;
  }
  return false;
}

await Promise.all([producer.connect(), consumer.connect()]);
// From the beginning, which suits a trial. A real gateway keeps its position.
await consumer.subscribe({ topic: `${prefix}.events`, fromBeginning: true });
await send("control", {
  type: "open_table",
  id: randomUUID(),
  table,
  mode: "single",
  currency: "EUR",
  rules: { player },
});
try {
  await new Promise<void>((settled, failed) => {
    const eachMessage = async ({ message }: { message: { value: Buffer | null } }) => {
      const event = JSON.parse(String(message.value)) as Event;
      if (event.v > 1) return failed(new Error("An event is of a later format: upgrade."));
      if (event.table === table) await answer(event).then((done) => done && settled(), failed);
    };
    consumer.on(consumer.events.CRASH, ({ payload }) => payload.restart || failed(payload.error));
    consumer.run({ eachMessage }).catch(failed);
  });
} finally {
  await Promise.all([producer.disconnect(), consumer.disconnect()]);
}
