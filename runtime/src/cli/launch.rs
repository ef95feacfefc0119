//! The flags that say how an agent's process is started, for `run` and `serve --play`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use asof_confine::{ConfinementLevel, Launcher, Network};
use asof_data::typed;
use asof_trace::AnswerFrom;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::options::{Listening, one_of};
use crate::{agent_config::NETWORKS, batch::Reach, suite::Suite};

#[derive(Debug, clap::Args)]
#[group(id = "launch")]
pub(super) struct LaunchFlags {
    /// How long an agent has for one run
    #[arg(long, default_value = "10m", value_name = "DURATION", value_parser = typed::duration)]
    pub(super) timeout: Duration,
    /// How the agent gives its answer
    #[arg(long, default_value = "tool", value_name = "WHERE", value_parser = answer_from())]
    pub(super) answer_from: AnswerFrom,
    /// The strongest confinement to try for the agent's process
    #[arg(long, default_value = "auto", value_name = "LEVEL", value_parser = one_of(&[
        ("auto", ConfinementLevel::Auto), ("landlock", ConfinementLevel::Landlock), ("none", ConfinementLevel::None),
    ]))]
    confine: ConfinementLevel,
    /// Let the agent read this path, which confinement would hide; may be repeated
    #[arg(long, value_name = "PATH")]
    show: Vec<PathBuf>,
    /// What the agent may connect to [default: the config's `agent.network`, else gateway-only if it has `hosts` or PostgreSQL, else open]
    #[arg(long, value_parser = one_of(&NETWORKS))]
    network: Option<Network>,
}

fn answer_from() -> impl TypedValueParser<Value = AnswerFrom> {
    let values = [
        PossibleValue::new("tool").help("The submit_answer tool"),
        PossibleValue::new("stdout")
            .help("That, or else the last JSON object that the agent prints"),
    ];
    PossibleValuesParser::new(values)
        .map(|given| if given == "stdout" { AnswerFrom::Stdout } else { AnswerFrom::Tool })
}

impl LaunchFlags {
    /// Refuses what cannot be had on this machine.
    pub(super) fn reach(&self, suite: &Suite, listening: &Listening) -> Result<Reach> {
        let (stands_in, asked) =
            (suite.stands_in_for_servers(), self.network.or(suite.agent.network));
        let usual = if stands_in { Network::GatewayOnly } else { Network::Open };
        let network = asked.unwrap_or(usual);
        if stands_in && network == Network::Open {
            tracing::warn!("the network is open, so the agent can reach the real servers");
        }
        ensure!(
            network == Network::Open || !listening.has_public_url(),
            "under --network gateway-only the agent could not reach a --public-url"
        );
        match Launcher::check_network(self.confine, network) {
            checked if asked.is_none() => checked.context(
                "with `hosts` or PostgreSQL the network is closed, so that no test reaches a real service",
            )?,
            checked => checked?,
        }
        for path in &self.show {
            ensure!(
                path.exists(),
                "cannot --show {}: there is no such file or folder",
                path.display()
            );
        }
        Ok(Reach { confinement: self.confine, shown: self.show.clone(), network })
    }
}
