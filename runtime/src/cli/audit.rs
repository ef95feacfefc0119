//! `audit`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use asof_live::Auditor;
use asof_policies::Instant;
use asof_report::page;
use asof_store::Database;

use super::{
    exit::ExitStatus,
    report::{PageFlags, check_outputs, save_page},
};
use crate::{audit::Audited, output, suite::Suite};

/// The arguments of `asof audit`.
#[derive(Debug, clap::Args)]
pub(super) struct AuditArgs {
    store: PathBuf,
    /// Gives the policy, and under `upstreams` the meaning of each tool or route
    world: PathBuf,
    /// Hold every call to this actor, in place of the one it was recorded for
    #[arg(long)]
    actor: Option<String>,
    /// Hold every call to this time, in place of its own
    #[arg(long, value_name = "TIME")]
    as_of: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also write the rulings as a page that needs no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    page: PageFlags,
}

impl AuditArgs {
    pub(super) async fn run(&self) -> Result<ExitStatus> {
        check_outputs(std::slice::from_ref(&self.store), [&self.html])?;
        let suite = Suite::open_without_tasks(&self.world).await?;
        let config = &suite.world.config;
        if config.unreviewed.is_some() {
            output::remark(
                "This world is an unreviewed draft: its roles and pointers are guesses.",
            );
        }
        let as_of = self.as_of.as_ref().map(|text| suite.instant(text)).transpose()?;
        let viewpoint =
            self.actor.as_ref().map(|actor| suite.viewpoint(actor, Instant::MAX)).transpose()?;
        let auditor = Auditor {
            world: &suite.world,
            rules: &suite.rules,
            upstreams: &suite.live.upstreams,
            actor: viewpoint.map(|viewpoint| viewpoint.actor().clone()),
            as_of,
        };
        let database = Database::read(&self.store)?;
        let audited = Audited::of(auditor.audit(&database)?, database.seal()?);
        ensure!(!audited.rulings.is_empty(), "{} holds no call to audit", self.store.display());
        if let Some(path) = &self.html {
            let writes = audited.rulings.iter().filter(|ruling| ruling.is_write);
            let audit = page::Audit {
                store: &self.store,
                database: &database,
                report: &audited.report,
                traces: &audited.traces,
                writes: writes.map(|ruling| (&ruling.run_id, ruling.seq)).collect(),
                summary: page::AuditSummary {
                    world: self.world.display().to_string(),
                    is_draft: config.unreviewed.is_some(),
                    actor: auditor.actor,
                    as_of,
                    calls: audited.calls().count(),
                    checked: audited.calls().filter(|ruling| ruling.unchecked.is_none()).count(),
                    violating: audited.violating,
                    unchecked: audited.unchecked,
                    rule_failures: audited.rule_findings().count(),
                },
            };
            save_page(path, &page::render_audit(&audit, &self.page.options(false))?)?;
        }
        if self.json {
            output::print_json(&audited)?
        } else {
            output::print(&crate::audit_text::render(&audited))?
        }
        Ok(
            if audited.violating + audited.unchecked == 0
                && audited.rule_findings().next().is_none()
            {
                ExitStatus::Done
            } else {
                ExitStatus::GateFailed
            },
        )
    }
}
