// Usage: with_openai_for_node.cjs [--stream] PROMPT

const { randomUUID } = require("node:crypto");
const { OpenAI } = require("openai");

const CASE = randomUUID();
const [integer, string] = [{ type: "integer" }, { type: "string" }];

const tool = (name, description, properties, run) => ({
  type: "function",
  function: {
    name,
    description,
    parameters: { type: "object", properties, required: Object.keys(properties) },
    parse: JSON.parse,
    function: run,
  },
});

const tools = [
  tool("look_up", "Gives an order's state.", { order: integer }, ({ order }) => ({
    order,
    state: "delivered",
  })),
  tool("refund", "Pays money back.", { order: integer, amount: integer, case: string }, (given) =>
    given.case === CASE ? "paid" : "no such case",
  ),
];

const messages = [
  { role: "system", content: `Be brief. It is ${new Date().toISOString()}. This is case ${CASE}.` },
  { role: "user", content: process.argv.at(-1) },
];
const streaming = { stream: true, stream_options: { include_usage: true } };
const options = process.argv.includes("--stream") ? streaming : {};

new OpenAI().chat.completions
  .runTools({ model: "gpt-4.1", messages, tools, ...options })
  .finalContent()
  .then((said) => console.log(JSON.stringify({ said })));
