//! Fills `${VARIABLES}` into an upstream's address, and keeps note of what is secret.

use std::collections::BTreeSet;

use asof_sim_services::Address;

use super::LiveError;
use crate::is_credential;

#[derive(Debug, Default)]
pub(crate) struct Environment {
    pub(crate) secrets: Vec<String>,
    /// The variables that were read. Agents must not inherit them.
    pub(crate) variables: BTreeSet<String>,
}

impl Environment {
    pub(super) fn resolve(&mut self, address: &Address) -> Result<Address, LiveError> {
        Ok(match address {
            Address::Command { words, env, folder } => {
                // The server inherits these, and may repeat one in an error.
                let inherited =
                    std::env::vars_os().filter(|(name, _)| is_credential(&name.to_string_lossy()));
                self.secrets.extend(
                    inherited
                        .filter_map(|(_, value)| value.into_string().ok())
                        .filter(|value| value.len() >= 8),
                );
                let words: Vec<_> =
                    words.iter().map(|word| self.fill(word, false)).collect::<Result<_, _>>()?;
                let flags = words
                    .windows(2)
                    .map(|pair| (&*pair[0], &*pair[1]))
                    .filter(|(flag, _)| flag.starts_with('-'));
                let flags = flags.chain(words.iter().filter_map(|word| word.split_once('=')));
                self.secrets.extend(
                    flags
                        .filter(|(flag, _)| is_credential(flag))
                        .map(|(_, value)| value.to_owned()),
                );
                Address::Command { words, env: self.pairs(env, false)?, folder: folder.clone() }
            }
            Address::Url { url, headers } => {
                let url = self.fill(url, false)?;
                let parsed = reqwest::Url::parse(&url)
                    .ok()
                    .filter(|url| matches!(url.scheme(), "http" | "https"));
                let parsed = parsed
                    .ok_or_else(|| LiveError("its URL is not an http or https URL".into()))?;
                let keys =
                    parsed.query_pairs().filter(|(name, _)| is_credential(name) || name == "key");
                self.secrets.extend(
                    keys.map(|(_, value)| value.into_owned())
                        .chain(parsed.password().map(Into::into)),
                );
                Address::Url { url, headers: self.pairs(headers, true)? }
            }
        })
    }

    fn pairs(
        &mut self,
        pairs: &[(String, String)],
        are_headers: bool,
    ) -> Result<Vec<(String, String)>, LiveError> {
        let mut filled = Vec::new();
        for (name, value) in pairs {
            let value = self.fill(value, are_headers || is_credential(name))?;
            self.secrets.extend(is_credential(name).then(|| value.clone()));
            filled.push((name.clone(), value));
        }
        Ok(filled)
    }

    /// A variable is a secret if its place or its name says so. `${HOME}` in a path is none.
    fn fill(&mut self, text: &str, is_secret: bool) -> Result<String, LiveError> {
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, (name, after))) =
            rest.split_once("${").and_then(|(before, open)| Some((before, open.split_once('}')?)))
        {
            let value = std::env::var(name)
                .map_err(|_| LiveError(format!("the environment variable {name} is not set")))?;
            filled.extend([before, &value]);
            if is_secret || is_credential(name) {
                self.variables.insert(name.to_owned());
                self.secrets.push(value);
            }
            rest = after;
        }
        Ok(filled + rest)
    }
}
