//! Puts the data, the styles and the script's modules into one file, under a policy that allows no more.

use base64::{Engine, prelude::BASE64_STANDARD};
use ring::digest;
use serde_json::{Map, Value, json};

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/overview.css"),
    include_str!("assets/grid.css"),
    include_str!("assets/run.css"),
    include_str!("assets/timeline.css"),
);

macro_rules! modules {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("assets/", $name, ".js")))),*] };
}

/// Each module's name and source. `types.js` holds only comments, and is left out.
const MODULES: &[(&str, &str)] = &modules!(
    "address" "cards" "cases" "changes" "claims" "code" "cone" "controls" "conversation" "data" "dom"
    "effects" "exchange" "figures" "filters" "findings" "format" "grid" "links" "main" "marks" "model"
    "operations" "panel" "run" "search" "step" "theme" "timeline" "view" "wording"
);
const ENTRY: &str = "import 'asof/main.js';";

/// `index` is JSON; `terms` and `blocks` are Base64.
pub(super) fn document(index: &str, terms: &str, blocks: &[String]) -> String {
    // Within a script element, only `<` means anything to the HTML parser.
    let index = index.replace('<', "\\u003c");
    let blocks: String = blocks
        .iter()
        .map(|block| format!("<script type=\"text/plain\" class=\"block\">{block}</script>\n"))
        .collect();
    let imports = import_map();
    // Only this script and this style may run, nothing may be fetched, and no text can become markup.
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}' 'sha256-{}' data:; style-src 'sha256-{}'; \
         img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; \
         trusted-types 'none'",
        hash(&[&imports]),
        hash(&[ENTRY]),
        hash(&[STYLE]),
    );
    format!(
        include_str!("assets/page.html"),
        policy = policy,
        // A second policy narrows `data:` to what the entry imports, which inherits its nonce. A digest
        // of the data keeps the bytes the same from run to run, and no text in the data can hold it.
        nonce = hash(&[&index, terms, &blocks]),
        style = STYLE,
        index = index,
        terms = terms,
        blocks = blocks,
        imports = imports,
        entry = ENTRY,
    )
}

/// Each module as a `data:` URL. No path is relative to such a URL, so they import each other by name.
fn import_map() -> String {
    let imports = MODULES.iter().map(|(name, source)| {
        let source = BASE64_STANDARD.encode(source.replace(" from './", " from 'asof/"));
        let url = format!("data:text/javascript;charset=utf-8;base64,{source}");
        (format!("asof/{name}.js"), Value::from(url))
    });
    json!({"imports": Map::from_iter(imports)}).to_string()
}

fn hash(parts: &[&str]) -> String {
    let mut context = digest::Context::new(&digest::SHA256);
    parts.iter().for_each(|part| context.update(part.as_bytes()));
    BASE64_STANDARD.encode(context.finish())
}
