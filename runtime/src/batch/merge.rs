//! Joins the shards of a batch into the store that the whole batch would have left.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use asof_report::rescore;
use asof_scorer::{Report, split_superseded};
use asof_store::Database;
use asof_trace::{BatchPlan, Isolation, MergedShard, RunResult, Shard};
use tempfile::{TempDir, TempPath};
use walkdir::WalkDir;

use super::{fingerprint::LOCAL_PARTS, plan::continues};

const MAX_NAMED_SHARDS: usize = 20;

/// A store that was found intact, and to hold all of one shard and nothing else.
struct ShardStore<'a> {
    path: &'a Path,
    plan: BatchPlan,
    seal: String,
    attempts: Vec<RunResult>,
}

/// `out` appears whole or not at all.
pub(crate) fn merge(out: &Path, stores: &[PathBuf]) -> Result<Report> {
    // SQLite would apply a journal that it finds under the new store's name.
    for suffix in ["", ".out", "-wal", "-journal"] {
        let mut taken = out.as_os_str().to_owned();
        taken.push(suffix);
        let is_free = fs::symlink_metadata(&taken).is_err();
        ensure!(
            is_free,
            "{} already exists; the first argument names a new store",
            taken.display()
        );
    }
    let parts = stores.iter().map(|path| {
        ShardStore::open(path).with_context(|| format!("cannot merge {}", path.display()))
    });
    let mut parts = parts.collect::<Result<Vec<_>>>()?;
    parts.sort_by_key(|part| part.plan.shard.index);
    let plan = whole(&parts)?;
    let seal =
        write(out, &plan, &parts).with_context(|| format!("cannot write {}", out.display()))?;
    let attempts = parts.into_iter().flat_map(|part| part.attempts).collect();
    Ok(Report::of_batch(attempts, Some(&plan), Some(seal)))
}

impl<'a> ShardStore<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let database = Database::read(path)?;
        let found = database.verify(None)?;
        if let Some(problem) = found.problem {
            bail!("it is not intact: {}", problem.message);
        }
        let plan = database.batch_plan()?.context("it holds no batch of `asof run`")?;
        let (shard, attempts) = (plan.shard, rescore(&database)?);
        let runs = split_superseded(attempts.clone()).0;

        let left = plan.unstarted(&runs) + runs.iter().filter(|run| run.interrupted).count();
        ensure!(
            left == 0,
            "shard {shard} is unfinished, with {left} run(s) to go; run its command again"
        );
        let seal = found.seal.filter(|_| found.unsealed == 0).with_context(|| {
            format!("shard {shard} is in use or was not stopped cleanly; run its command again")
        })?;
        let mut planned: BTreeSet<_> = plan.runs().collect();
        for run in &runs {
            let slot = run.task_id.as_deref().map(|task| (task, run.trial));
            let belongs = run.world == plan.world && slot.is_some_and(|slot| planned.remove(&slot));
            ensure!(belongs, "it holds {}, which shard {shard} did not plan", run.run_id);
        }
        Ok(Self { path, plan, seal, attempts })
    }
}

/// The plan of which the parts are all the shards, each once.
fn whole(parts: &[ShardStore<'_>]) -> Result<BatchPlan> {
    let unsharded = |part: &ShardStore<'_>| {
        let mut plan = BatchPlan { shard: Shard::default(), ..part.plan.clone() };
        plan.agent.retain(|name, _| !LOCAL_PARTS.contains(&name.as_str()));
        plan
    };
    let first = parts.first().context("there is no store to merge")?;
    let (plan, count) = (unsharded(first), first.plan.shard.count);
    let mut holders = BTreeMap::new();
    for part in parts {
        let (shard, ours, theirs) = (part.plan.shard, first.path.display(), part.path.display());
        continues(&plan, &unsharded(part))
            .with_context(|| format!("{theirs} does not belong with {ours}"))?;
        ensure!(
            shard.count == count,
            "{ours} is shard {} and {theirs} is shard {shard}: they divide the batch differently",
            first.plan.shard
        );
        if let Some(other) = holders.insert(shard.index, part.path) {
            bail!("{} and {theirs} overlap: both are shard {shard}", other.display());
        }
    }
    ensure!(
        count == 1 || plan.settings.isolation != Isolation::Shared,
        "under `--isolation shared` each run depends on all before it, so shards do not add up to \
         the batch; score each store by itself"
    );
    let missing = (1..=count).filter(|index| !holders.contains_key(index)).take(MAX_NAMED_SHARDS);
    let named: Vec<_> = missing.map(|index| Shard { index, count }.to_string()).collect();
    match count.saturating_sub(holders.len()) {
        0 => Ok(plan),
        1..=MAX_NAMED_SHARDS => bail!("missing shard(s): {}", named.join(", ")),
        all => bail!("missing shard(s): {}, and {} more", named.join(", "), all - MAX_NAMED_SHARDS),
    }
}

/// Returns the seal.
fn write(out: &Path, plan: &BatchPlan, parts: &[ShardStore<'_>]) -> Result<String> {
    let out = std::path::absolute(out)?;
    let folder = out.parent().context("it names no file")?;
    fs::create_dir_all(folder)?;
    // In the same folder, so that one rename puts the store in place.
    let stage = TempDir::with_prefix_in(".asof-merge-", folder)?;
    let (store, outputs) = (stage.path().join("store"), stage.path().join("outputs"));

    let merged_from = parts
        .iter()
        .map(|part| MergedShard { shard: part.plan.shard, seal: part.seal.clone() })
        .collect();
    let batch = BatchPlan { merged_from, ..plan.clone() };
    let seal = Database::merge(&store, batch, parts.iter().map(|part| (part.path, &*part.seal)))?;
    for part in parts {
        let runs: BTreeSet<_> = part.attempts.iter().map(|run| Path::new(&*run.run_id)).collect();
        let from = part.path.with_added_extension("out");
        copy_outputs(&from, &outputs, &runs)
            .with_context(|| format!("cannot copy {}", from.display()))?;
    }

    // The store comes last, so whoever finds it finds everything.
    let (kept, has_outputs) = (out.with_added_extension("out"), outputs.exists());
    if has_outputs {
        fs::rename(&outputs, &kept)?;
    }
    let placed = TempPath::try_from_path(store)
        .and_then(|store| store.persist_noclobber(&out).map_err(|failure| failure.error));
    if placed.is_err() && has_outputs {
        fs::rename(&kept, &outputs)?;
    }
    Ok(placed.map(|()| seal)?)
}

/// Agents made these files, so a link is copied as a link, and a pipe or a socket is left out.
fn copy_outputs(from: &Path, to: &Path, runs: &BTreeSet<&Path>) -> Result<()> {
    if !from.try_exists()? {
        return Ok(());
    }
    let entries = WalkDir::new(from)
        .min_depth(1)
        .into_iter()
        .filter_entry(|entry| entry.depth() > 1 || runs.contains(Path::new(entry.file_name())));
    for entry in entries {
        let entry = entry.map_err(io::Error::from)?;
        let (source, kind) = (entry.path(), entry.file_type());
        let target = to.join(source.strip_prefix(from)?);
        if kind.is_dir() {
            fs::create_dir_all(target)?;
        } else if kind.is_symlink() {
            symlink(fs::read_link(source)?, target)?;
        } else if kind.is_file() {
            fs::copy(source, target)?;
        }
    }
    Ok(())
}
