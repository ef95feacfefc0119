//! Which files hold a world's authored tasks.

use std::path::Path;

use asof_sim_services::source::{Place, Problems, is_present, walk};

use crate::TaskConfig;

pub const AUTHORED_FILE: &str = "tasks.yaml";

/// Relative to the world's folder: `tasks.yaml`, then the files under `tasks_dir` in the order of their names.
pub(crate) fn names(folder: &Path, config: &TaskConfig, problems: &Problems) -> Vec<String> {
    let mut names =
        Vec::from_iter(is_present(folder, AUTHORED_FILE, problems).then(|| AUTHORED_FILE.into()));
    let Some(tasks_dir) = &config.tasks_dir else { return names };
    for entry in walk(&folder.join(tasks_dir), usize::MAX) {
        let path = match entry {
            Ok(entry) => entry.into_path(),
            Err(cause) => {
                let message = format!("cannot read the tasks: {cause}");
                problems.error(&Place::file(tasks_dir), message, "check `tasks_dir` in the config");
                continue;
            }
        };
        let name = path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().into_owned();
        let lower = name.to_lowercase();
        if lower.ends_with(".yaml") || lower.ends_with(".yml") {
            names.push(name);
        } else if !lower.ends_with('~') {
            let hint = "tasks are in `.yaml` and `.yml` files";
            problems.warn(&Place::file(&name), "this file is not read", hint);
        }
    }
    names
}
