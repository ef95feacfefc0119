//! The `hosts` of a config: who answers for each name.

use std::{collections::BTreeMap, net::IpAddr};

use asof_data::did_you_mean;
use asof_dialects::Provider;
use asof_gateway::Catalog;
use asof_sim_services::{
    OtherSections,
    source::{Node, Place, Problems},
};

const MODEL: &str = "model";
const IGNORE: &str = "ignore";
pub(crate) const MAX_NAME_BYTES: usize = 253;

/// Where SDKs send their telemetry. Each stands for its subdomains too.
const TELEMETRY: [&str; 11] = [
    "api.smith.langchain.com",
    "logfire-api.pydantic.dev",
    "logfire-eu.pydantic.dev",
    "logfire-us.pydantic.dev",
    "ingest.sentry.io",
    "ingest.de.sentry.io",
    "ingest.us.sentry.io",
    "app.posthog.com",
    "i.posthog.com",
    "cloud.langfuse.com",
    "telemetry.crewai.com",
];

/// Who answers for a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    /// One of the catalog's APIs, by its name.
    Api(String),
    Model,
    Ignore,
}

/// The names that asof answers for.
#[derive(Clone, Default)]
pub struct HostMap(BTreeMap<String, (Target, Place)>);

impl HostMap {
    /// The config's key.
    pub const KEY: &str = "hosts";

    pub fn read(sections: &mut OtherSections<'_>) -> Option<Self> {
        let node = sections.table.get(Self::KEY)?;
        sections.declare_application();
        let mut all = BTreeMap::new();
        for (written, node) in node.entries() {
            let Some((name, target)) = entry(written, node) else { continue };
            if all.insert(name, (target, node.place())).is_some() {
                node.error(format!("`{written}` is mapped twice"), "a host's name has no case");
            }
        }
        Some(Self(all))
    }

    /// Reports each name that is mapped to what the world does not serve over HTTP.
    pub fn check(&self, catalog: &Catalog, problems: &Problems) {
        for (host, (target, place)) in &self.0 {
            if let Target::Api(name) = target
                && catalog.api(name).is_none()
            {
                let known = Vec::from_iter(catalog.api_names().chain([MODEL, IGNORE]));
                problems.error(
                    place,
                    format!("`{name}` cannot answer for `{host}`: it is no toolset with routes, HTTP upstream or service of this world"),
                    did_you_mean(name, &known),
                );
            }
        }
    }

    /// The config's names, and the models' vendors'.
    pub fn names(&self) -> Vec<String> {
        let vendors = vendors().filter(|name| !self.0.contains_key(*name));
        self.0.keys().cloned().chain(vendors.map(Into::into)).collect()
    }

    /// `name` is [`normal`].
    pub(crate) fn target(&self, name: &str) -> Option<&Target> {
        let is_under = |domain: &&str| {
            name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        match self.0.get(name) {
            Some((target, _)) => Some(target),
            None if is_vendor(name) => Some(&Target::Model),
            None => TELEMETRY.iter().any(is_under).then_some(&Target::Ignore),
        }
    }
}

/// The one spelling of a name.
pub(crate) fn normal(name: &str) -> String {
    name.trim_end_matches('.').to_ascii_lowercase()
}

pub(crate) fn is_vendor(name: &str) -> bool {
    vendors().any(|vendor| vendor == name)
}

fn vendors() -> impl Iterator<Item = &'static str> {
    Provider::ALL.into_iter().filter_map(|provider| provider.default_url().split('/').nth(2))
}

fn entry(written: &str, node: Node<'_>) -> Option<(String, Target)> {
    let name = normal(written);
    if let Err(hint) = check_name(&name) {
        node.error(format!("`{written}` cannot be mapped"), hint);
        return None;
    }
    let target = match &*node.text()? {
        MODEL => Target::Model,
        IGNORE => Target::Ignore,
        api => Target::Api(api.to_owned()),
    };
    Some((name, target))
}

/// An error is a hint.
fn check_name(name: &str) -> Result<(), &'static str> {
    let is_label = |label: &str| {
        (1..64).contains(&label.len())
            && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    if name == "localhost" || name.parse::<IpAddr>().is_ok() {
        Err(
            "only names can be: have the application read this address from a variable, and set that under `agent.env`",
        )
    } else if name.len() > MAX_NAME_BYTES || !name.split('.').all(is_label) {
        Err(
            "write a host's name alone and in ASCII, like `api.payments.example`, with no scheme, port, path or `*`",
        )
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_defaults_cover_whole_labels_and_yield_to_the_config() {
        let own = ("api.anthropic.com".into(), (Target::Ignore, Place::file("config.yaml")));
        let map = HostMap([own].into());
        for (name, target) in [
            ("API.OpenAI.com.", Some(&Target::Model)),
            ("api.anthropic.com", Some(&Target::Ignore)),
            ("o1.ingest.us.sentry.io", Some(&Target::Ignore)),
            ("api.posthog.com", None),
            ("us.i.posthog.com.example", None),
        ] {
            assert_eq!(map.target(&normal(name)), target, "{name}");
        }
        assert_eq!(map.names(), ["api.anthropic.com", "api.openai.com"]);
    }
}
