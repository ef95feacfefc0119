//! The `model` and the `app_tools` of a config.

use std::{collections::BTreeMap, time::Duration};

use asof_dialects::Price;
use asof_sim_services::{
    OtherSections,
    source::{Node, Place},
};
use regex::Regex;

use crate::{replay::Ignored, stand_in::StandIn};

const DEFAULT_MAX_REQUESTS: usize = 1000;
/// As long as the vendors' SDKs wait.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

/// How a world has its agent's requests to a model treated.
pub struct ModelConfig {
    /// The config asks for them to be traced.
    pub is_traced: bool,
    pub app_tools: Vec<(String, Place)>,
    pub(crate) prices: BTreeMap<String, Price>,
    /// For one run.
    pub(crate) max_requests: usize,
    /// How long the provider may be silent.
    pub(crate) timeout: Duration,
    pub(crate) ignored: Ignored,
    pub(crate) stand_in: Option<StandIn>,
}

impl ModelConfig {
    /// The config's keys.
    pub const KEYS: [&str; 2] = ["model", "app_tools"];

    /// The stand-in's scripts, with their names. They are part of the world.
    pub fn code(&self) -> Vec<(&str, String)> {
        self.stand_in.iter().flat_map(StandIn::scripts).collect()
    }

    pub fn read(sections: &mut OtherSections<'_>) -> Self {
        let own = sections.table.get("model").filter(|node| node.is_map());
        let keys = ["prices", "max_requests", "timeout", "ignore", "stand_in"];
        let table = own.map(|node| node.table(&keys));
        let get = |key| table.as_ref()?.get(key);
        let app_tools = sections.table.names("app_tools").into_iter();
        let app_tools = Vec::from_iter(app_tools.map(|(name, node)| (name, node.place())));
        let is_traced = own.is_some() || !app_tools.is_empty();
        if is_traced {
            sections.declare_application();
        }
        let prices = get("prices").into_iter().flat_map(Node::entries);
        let patterns =
            get("ignore").map(|node| node.items().into_iter().filter_map(pattern).collect());
        Self {
            is_traced,
            app_tools,
            prices: prices
                .filter_map(|(name, node)| Some((name.to_owned(), price(node)?)))
                .collect(),
            max_requests: get("max_requests").and_then(Node::count).unwrap_or(DEFAULT_MAX_REQUESTS),
            timeout: get("timeout").and_then(Node::duration).unwrap_or(DEFAULT_TIMEOUT),
            ignored: Ignored::new(patterns),
            stand_in: get("stand_in").and_then(|node| StandIn::read(node, sections.folder)),
        }
    }
}

fn price(node: Node<'_>) -> Option<Price> {
    let table = node.table(&["input", "output", "cache_read", "cache_write"]);
    let dollars = |node: Option<Node<'_>>| node?.number_up_to(1e6);
    let (input, output) = (dollars(table.need("input")), dollars(table.get("output")));
    let [cache_read, cache_write] =
        ["cache_read", "cache_write"].map(|key| dollars(table.get(key)));
    // A model of embeddings has no output.
    Some(Price { input: input?, output: output.unwrap_or(0.0), cache_read, cache_write })
}

fn pattern(node: Node<'_>) -> Option<Regex> {
    let report = |cause: regex::Error| {
        let cause = cause.to_string();
        node.error(
            "this is not a regular expression",
            cause.lines().next_back().unwrap_or_default(),
        );
    };
    Regex::new(&node.text()?).map_err(report).ok()
}
