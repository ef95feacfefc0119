// A toolset in plain Node, which speaks the protocol of docs/reference/protocol.md. In config.yaml:
//
//   toolsets:
//     shop: {command: [node, toolset.js]}

const readline = require("node:readline");

const lines = readline.createInterface({ input: process.stdin })[Symbol.asyncIterator]();

function send(message) {
  process.stdout.write(JSON.stringify(message) + "\n");
}

async function receive() {
  const { value, done } = await lines.next();
  if (done) process.exit(0);
  return JSON.parse(value);
}

class Refusal extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

async function request(message) {
  send(message);
  const answer = await receive();
  if (answer.type === "refusal") throw new Refusal(answer.code, answer.message);
  return answer.value;
}

const input_schema = {
  type: "object",
  properties: { order_id: { type: "string", description: "The order's id." } },
  required: ["order_id"],
  additionalProperties: false,
};

const tools = [
  {
    name: "lookup_order",
    description: "Look up one order.",
    input_schema,
    writes: false,
    run: ({ order_id }) => request({ type: "fetch", id: order_id }),
  },
  {
    name: "cancel_order",
    description: "Cancel an open order.",
    input_schema,
    writes: true,
    async run({ order_id }) {
      const order = await request({ type: "fetch", id: order_id });
      if (order.status !== "open") throw new Refusal("conflict", `${order_id} is not open`);
      await request({ type: "update", id: order_id, fields: { status: "cancelled" } });
      return { order_id, status: "cancelled" };
    },
  },
];

async function main() {
  // JSON.stringify leaves out the `run` functions.
  send({ type: "ready", protocol: 1, tools, checks: [], files: [__filename] });
  for (;;) {
    const call = await receive();
    try {
      const tool = tools.find(({ name }) => name === call.tool);
      send({ type: "return", value: await tool.run(call.arguments) });
    } catch (error) {
      if (error instanceof Refusal) {
        send({ type: "refusal", code: error.code, message: error.message });
      } else {
        send({ type: "error", message: error.stack });
      }
    }
  }
}

main();
