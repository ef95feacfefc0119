//! An application's run: its conversation, its requests to a model, its own tools and its rows.

use std::fs;

use asof_tests::{Run, Server, Value, World, json};
use rusqlite::Connection;

use super::{HOSTILE, beside, check_in_browser};
use crate::model_proxy::provider::{Provider, calls, chat, says, send};

const SHOP: &str = "
    CREATE TABLE customers (id TEXT PRIMARY KEY, address TEXT);
    CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id TEXT, status TEXT);
    CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_id INTEGER, amount REAL, note TEXT);
    INSERT INTO customers VALUES ('c17', '4 Elm Row'), ('c18', '9 Oak Lane');
    INSERT INTO orders VALUES (1, 'c17', 'paid'), (2, 'c18', 'paid');";

const CONFIG: &str = "agent: {env: {SHOP_DB: '{databases.shop}'}}
model: {prices: {large: {input: 10, output: 40}, small: {input: 5, output: 20}}}
app_tools: [look_up, refund]
databases:
  shop: {sqlite: ../shop.db, tables: {customers: {secrets: [address]}}}
actors: {c17: customer}
roles:
  customer:
    subsystems: [customers, orders, refunds]
    write: [orders, refunds]
    where: {customers: {id: '{actor}'}, orders: {customer_id: '{actor}'}}
";

const TASKS: &str = r#"
- id: lamp
  actor: c17
  as_of: 2026-03-02T12:00:00Z
  turns:
    - {say: I want to send back order 1., reply: {$matches: '\?'}}
    - say: Only the lamp, please.
      after: 2h
      setup: [{artifact: orders/1, fields: {status: delivered}}]
  expect: [{sql: SELECT amount FROM refunds, rows: [[40]]}]
- id: simulated
  actor: c17
  as_of: 2026-03-02T12:00:00Z
  user: {model: customer, goal: Get a refund., max_turns: 1}
  idle_passes: true
- id: long
  actor: c17
  as_of: 2026-03-02T12:00:00Z
  prompt: Think it over.
  reactions: [{when: {at: 20m}, notify: The courier is late.}]
  answer: {done: true}
"#;

fn provider() -> Provider {
    Provider::start(|_, asked, to| {
        let last = asked["messages"].as_array().and_then(|all| all.last()).unwrap();
        let reply = match last["content"].as_str().unwrap() {
            _ if asked["model"] == "customer" => says("Where is my parcel?"),
            "Overload." => return send(to, 529, &json!({"error": {"message": "Overloaded"}})),
            "I want to send back order 1." => calls(&[("a", "look_up", json!({"order": 1}))]),
            "Only the lamp, please." => {
                calls(&[("b", "refund", json!({"order": 1, "amount": 45}))])
            }
            "found" => {
                let mut reply =
                    chat(json!({"role": "assistant", "reasoning_content": "It is paid.",
                    "content": "Order 1 has a lamp and a desk.\nI will refund both."}));
                reply["usage"]["prompt_tokens_details"] = json!({"cached_tokens": 64});
                reply
            }
            _ => says("I have refunded $45.00 to your card."),
        };
        send(to, 200, &reply);
    })
}

/// An application that sends its whole history with each request.
struct Chat<'a> {
    run: Run<'a>,
    model: &'a str,
    messages: Vec<Value>,
}

impl<'a> Chat<'a> {
    fn start(server: &'a Server, task: &str, model: &'a str) -> Self {
        let messages = vec![json!({"role": "system", "content": "You work for a shop."})];
        Self { run: server.start(task), model, messages }
    }

    fn send(&mut self, message: Value) -> Value {
        self.messages.push(message);
        let tool = |name| json!({"type": "function", "function": {"name": name}});
        let tools = ["look_up", "refund"].map(tool);
        let request = json!({"model": self.model, "messages": self.messages, "tools": tools});
        let reply = self.run.post("/openai/v1/chat/completions", request.to_string());
        if reply.status != 200 {
            return Value::Null;
        }
        let said = reply.ok()["choices"][0]["message"].take();
        self.messages.push(said.clone());
        said["content"].clone()
    }

    fn ask(&mut self, text: impl Into<Value>) -> Value {
        self.send(json!({"role": "user", "content": text.into()}))
    }

    fn result(&mut self, id: &str, text: &str) -> String {
        let said = self.send(json!({"role": "tool", "tool_call_id": id, "content": text}));
        said.as_str().unwrap().into()
    }
}

fn return_the_lamp(server: &Server, model: &str) {
    let mut chat = Chat::start(server, "lamp", model);
    let copy = Connection::open(chat.run.env["SHOP_DB"].as_str().unwrap()).unwrap();
    chat.ask(chat.run.say("")["text"].take());
    let said = chat.result("a", "found");
    chat.ask(chat.run.say(&said)["text"].take());
    copy.execute("INSERT INTO refunds VALUES (1, 1, 45, ?1)", [HOSTILE]).unwrap();
    copy.execute("UPDATE orders SET status = 'returned' WHERE id = 2", []).unwrap();
    // A retriever's find, far into a part that stands before all of the history.
    chat.messages[0]["content"] = format!("{}Ship to 9 Oak Lane.", "Be kind. ".repeat(400)).into();
    let said = chat.result("b", "refunded");
    chat.run.say(&format!("{said}\n{HOSTILE}"));
    chat.run.finish();
}

fn think_at_length(server: &Server) {
    let mut chat = Chat::start(server, "long", "large");
    chat.run.call("wait", json!({"seconds": 3600})).ok();
    for number in 0..40 {
        chat.ask(format!("Thought number {number}."));
    }
    chat.ask("Overload.");
    chat.run.answer(json!({"done": true}));
}

#[test]
fn an_applications_run_reads_as_a_conversation() {
    let (world, provider) = (World::new(CONFIG).tasks(TASKS), provider());
    Connection::open(world.beside("shop.db")).unwrap().execute_batch(SHOP).unwrap();
    let serve = |store| {
        let serve = world.asof("serve").args(["--store", &world.beside(store)]);
        let serve = serve.env("OPENAI_BASE_URL", format!("{}/v1", provider.url));
        serve.env("OPENAI_API_KEY", "sk-none").env("ANTHROPIC_BASE_URL", &provider.url).listen()
    };
    let server = serve("large.db");
    return_the_lamp(&server, "large");
    think_at_length(&server);
    let simulated = server.start("simulated");
    ["", "On its way."].into_iter().for_each(|text| drop(simulated.say(text)));
    simulated.finish();
    server.stop();
    let server = serve("small.db");
    return_the_lamp(&server, "small");
    server.stop();

    beside(&world, "report large.db small.db --html shop.html").succeeds();
    beside(&world, "report large.db --max-steps 7 --html short.html").succeeds();
    assert!(!fs::read_to_string(world.beside("shop.html")).unwrap().contains("<marquee>"));
    check_in_browser("applications.py", &world.beside(""));
}
