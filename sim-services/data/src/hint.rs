//! Hints for a name that is not known.

/// The one of `known` that `written` is most likely a slip for.
pub fn nearest<S: AsRef<str>>(written: &str, known: impl IntoIterator<Item = S>) -> Option<String> {
    let written: String = written.chars().take(100).flat_map(char::to_lowercase).collect();
    let length = written.chars().count();
    let near = known.into_iter().filter_map(|name| {
        let (name, most) = (name.as_ref(), (name.as_ref().len() / 3).max(1));
        let distance = (name.chars().count().abs_diff(length) <= most)
            .then(|| strsim::osa_distance(&written, &name.to_lowercase()))?;
        (distance <= most).then(|| (distance, name.to_owned()))
    });
    near.min().map(|(_, name)| name)
}

/// Suggests the nearest of `known`, or lists them when none is near.
pub fn did_you_mean<S: AsRef<str>>(written: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<S> = known.into_iter().collect();
    match nearest(written, &known) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "there are none to choose from".into(),
        None => format!("choose from {}", listed(&known)),
    }
}

/// The names in backticks, cut short when there are many.
pub fn listed<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    const MAX_NAMES: usize = 20;
    let mut names = names.into_iter();
    let mut shown: Vec<_> =
        names.by_ref().take(MAX_NAMES).map(|n| format!("`{}`", n.as_ref())).collect();
    if names.next().is_some() {
        shown.push("…".into());
    }
    shown.join(", ")
}
