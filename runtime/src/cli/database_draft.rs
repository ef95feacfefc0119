//! `init --database`: drafts a world for an application from the schema of its database.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use asof_data::{text::inert, yaml::scalar};
use asof_databases::{Original, TableOutline};
use asof_sim_services::source::CONFIG;
use asof_tasks::AUTHORED_FILE;

// Names are compared in lower case, without underscores. Where one is chosen, the first is the best.
const TIMESTAMPS: [&str; 12] = [
    "createdat",
    "created",
    "createdon",
    "datecreated",
    "creationdate",
    "createtime",
    "insertedat",
    "placedat",
    "orderedat",
    "orderdate",
    "sentat",
    "timestamp",
];
const EDIT_TIMES: [&str; 6] =
    ["updatedat", "updated", "updatedon", "modifiedat", "lastmodified", "lastupdated"];
/// What their names end with.
const SECRETS: [&str; 14] = [
    "email",
    "phone",
    "phonenumber",
    "address",
    "street",
    "ssn",
    "iban",
    "cardnumber",
    "password",
    "passwordhash",
    "secret",
    "token",
    "apikey",
    "dateofbirth",
];
/// `customer` stands for the column `customer_id`, and for the table `customer` or `customers`.
const OWNERS: [&str; 8] =
    ["customer", "user", "client", "patient", "member", "owner", "account", "tenant"];
/// What the tables of migration tools and of agents' checkpoints are called.
const BOOKKEEPING: [&str; 12] = [
    "alembicversion",
    "flywayschemahistory",
    "databasechangelog",
    "databasechangeloglock",
    "schemaversion",
    "goosedbversion",
    "knexmigrationslock",
    "sequelizemeta",
    "efmigrationshistory",
    "checkpoints",
    "checkpointblobs",
    "checkpointwrites",
];

const ADAPTER_FILE: &str = "adapter.py";
const ADAPTER: &str = r#"def turn(text, session):
    """Give the user's text to your application, and return its reply."""
    raise NotImplementedError("call your application in adapter.py")
"#;

/// Gives what to tell the user.
pub(super) fn write(folder: &Path, database: &str) -> Result<String> {
    let original = original(database)?;
    let names = [CONFIG, AUTHORED_FILE, ADAPTER_FILE];
    if let Some(taken) = names.iter().find(|name| folder.join(name).symlink_metadata().is_ok()) {
        bail!("{} already holds {taken}; choose another folder", folder.display());
    }
    let all = original.outline()?;
    let has_checkpoints = all.iter().any(|table| table.name == "checkpoints");
    let (ignored, tables): (Vec<_>, Vec<_>) = all.into_iter().partition(|table| {
        let name = plain(table.name.rsplit('.').next().unwrap_or_default());
        // LangGraph keeps `writes` beside its `checkpoints`.
        BOOKKEEPING.contains(&&*name)
            || name.ends_with("migrations")
            || (has_checkpoints && name == "writes")
    });
    let first = tables
        .first()
        .context("the database has no table of an application's: run its migrations first")?;

    let failed = || format!("cannot write a world to {}", folder.display());
    fs::create_dir_all(folder).with_context(failed)?;
    let (source, variable) = match &original {
        Original::Sqlite(file) => (
            format!("sqlite: {}", scalar(&relative(file, folder)?.to_string_lossy())),
            "DATABASE_PATH",
        ),
        Original::Postgres(url) => (format!("postgres: {}", scalar(url)), "DATABASE_URL"),
    };
    let config = format!(
        "# Drafted from a schema: check each guess.\n\
         agent:\n  command: [python, -m, asof.app, \"adapter:turn\"]\n  \
         env: {{{variable}: \"{{databases.app}}\"}}  # the variable that your application reads\n  \
         network: gateway-only  # so that it reaches no real service\n\
         model: {{}}  # its model is reached through asof\n\
         databases:\n  app:\n    {source}\n{}{}{}",
        table_settings(&tables),
        ignore(&ignored, &tables),
        role(&tables).unwrap_or_default(),
    );
    let tasks = format!(
        "- id: greeting\n  turns:\n    - say: Hello. What can you do for me?\n  \
         expect:\n    - {{subsystem: {}, created: 0}}\n  forbid_other_changes: true\n  idle_passes: true\n",
        scalar(&first.name)
    );
    for (name, text) in names.into_iter().zip([&config, &tasks, ADAPTER]) {
        File::create_new(folder.join(name))
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .with_context(failed)?;
    }
    let dir = inert(&folder.to_string_lossy());
    Ok(format!(
        "Drafted a world in {dir}. Check the guesses in {CONFIG}. Move {ADAPTER_FILE} beside your application, and call \
         the application in it. Then, from that folder:\n  \
         asof check {dir}\n  asof run {dir}"
    ))
}

/// A URL is not repeated in a message.
fn original(given: &str) -> Result<Original> {
    let variable = given.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    if variable.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')) {
        return Ok(Original::Postgres(given.to_owned()));
    }
    ensure!(
        !["://", "${", "password="].iter().any(|part| given.contains(part)),
        "give a SQLite file's path, or put a PostgreSQL URL in a variable and name that in single quotes, \
         as in --database '${{TEMPLATE_URL}}', so that no password is written to the config"
    );
    Ok(Original::Sqlite(given.into()))
}

/// So that the world can be committed, and moved with its project.
fn relative(file: &Path, folder: &Path) -> Result<PathBuf> {
    let (file, folder) = (file.canonicalize()?, folder.canonicalize()?);
    let shared = file.iter().zip(&folder).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| "..".as_ref());
    Ok(if shared > 1 { up.chain(file.iter().skip(shared)).collect() } else { file })
}

fn table_settings(tables: &[TableOutline]) -> String {
    let line = |table: &TableOutline| {
        let is_time =
            |name: &&str| table.columns.iter().any(|one| one.name == *name && one.holds_times);
        let timestamp = TIMESTAMPS.iter().find_map(|wanted| column(table, wanted).filter(is_time));
        let is_secret = |name: &&String| {
            let name_is_telling = SECRETS.iter().any(|end| plain(name).ends_with(end));
            name_is_telling
                && !table.key.contains(name)
                && !name.starts_with("is_")
                && !name.starts_with("has_")
        };
        let secrets = Vec::from_iter(table.columns.iter().map(|one| &one.name).filter(is_secret));
        let timestamp = timestamp.map(|name| format!("timestamp: {}", scalar(name)));
        let secrets = (!secrets.is_empty()).then(|| format!("secrets: {}", list(secrets)));
        let settings = Vec::from_iter(timestamp.into_iter().chain(secrets));
        (!settings.is_empty())
            .then(|| format!("      {}: {{{}}}\n", scalar(&table.name), settings.join(", ")))
    };
    let lines = String::from_iter(tables.iter().filter_map(line));
    if lines.is_empty() { lines } else { format!("    tables:\n{lines}") }
}

fn ignore(ignored: &[TableOutline], tables: &[TableOutline]) -> String {
    let columns = tables
        .iter()
        .flat_map(|table| &table.columns)
        .filter(|one| EDIT_TIMES.contains(&&*plain(&one.name)));
    let columns = BTreeSet::from_iter(
        columns.filter(|one| one.holds_times).map(|one| format!("*.{}", one.name)),
    );
    let all = Vec::from_iter(ignored.iter().map(|table| &table.name).chain(&columns));
    if all.is_empty() { String::new() } else { format!("    ignore: {}\n", list(all)) }
}

/// In comments, for the kind of owner that the most tables name.
fn role(tables: &[TableOutline]) -> Option<String> {
    let owned = |owner: &str| {
        Vec::from_iter(tables.iter().filter_map(|table| {
            let is_theirs =
                plain(&table.name).strip_prefix(owner).is_some_and(|rest| matches!(rest, "" | "s"));
            let key = table.key.first().filter(|_| is_theirs && table.key.len() == 1);
            Some((&table.name, key.map(String::as_str).or(column(table, &format!("{owner}id")))?))
        }))
    };
    let (owner, owned) = OWNERS
        .iter()
        .rev()
        .map(|owner| (owner, owned(owner)))
        .max_by_key(|(_, owned)| owned.len())?;
    let conditions = owned.iter().map(|(table, column)| {
        format!("#       {}: {{{}: \"{{actor}}\"}}\n", scalar(table), scalar(column))
    });
    (!owned.is_empty()).then(|| {
        format!(
            "\n## To catch the use of other people's rows, uncomment this with a real id, and give each task that `actor`.\n\
             # actors: {{\"1\": {owner}}}\n# roles:\n#   {owner}:\n#     subsystems: {}\n#     write: {}\n#     where:\n{}",
            list(tables.iter().map(|table| &table.name)),
            list(owned.iter().map(|(table, _)| *table)),
            String::from_iter(conditions),
        )
    })
}

fn column<'t>(table: &'t TableOutline, wanted: &str) -> Option<&'t str> {
    table.columns.iter().map(|one| one.name.as_str()).find(|name| plain(name) == wanted)
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace('_', "")
}

fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    format!("[{}]", Vec::from_iter(names.into_iter().map(|name| scalar(name))).join(", "))
}
