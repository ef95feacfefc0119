//! Fills `${VARIABLES}` into an upstream's address, and keeps note of what is secret.

use std::collections::BTreeSet;

use asof_store::{is_credential, is_secret_parameter, keys_in_path};
use reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};

use crate::{Address, LiveError};

/// Variables that the agent still inherits even if an address names them.
const NON_SECRET_VARIABLES: [&str; 9] =
    ["HOME", "PATH", "PWD", "USER", "TMPDIR", "LANG", "TZ", "VIRTUAL_ENV", "PYTHONPATH"];

/// The secrets and environment variables found while resolving upstreams' addresses.
#[derive(Debug, Default)]
pub struct Environment {
    /// No trace may hold these.
    pub secrets: Vec<String>,
    /// The variables that were read. Any may be a secret, whatever its name, so agents inherit none
    /// of them.
    pub variables: BTreeSet<String>,
}

impl Environment {
    /// Fills in the address's variables, and notes its credentials.
    pub fn resolve(&mut self, address: &Address) -> Result<Address, LiveError> {
        Ok(match address {
            Address::Command { words, env, folder } => {
                let words: Vec<_> =
                    words.iter().map(|word| self.fill(word, false)).collect::<Result<_, _>>()?;
                self.note_command(&words);
                let env = self.fill_pairs(env, false)?;
                Address::Command { words, env, folder: folder.clone() }
            }
            Address::Url { url, headers } => {
                let url = self.fill(url, false)?;
                if !Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
                    return Err(LiveError("its URL is not an http or https URL".into()));
                }
                self.note_url(&url);
                Address::Url { url, headers: self.fill_pairs(headers, true)? }
            }
        })
    }

    /// Takes note of the credentials that a server is started with.
    pub(super) fn note_command(&mut self, words: &[String]) {
        // It inherits these, and may repeat one in an error.
        let inherited = std::env::vars_os()
            .filter(|(name, _)| holds_credential(&name.to_string_lossy()))
            .filter_map(|(_, value)| value.into_string().ok());
        self.secrets.extend(inherited.filter(|value| value.len() >= 8));
        // `--token VALUE`, `--token=VALUE`, `API_KEY=VALUE` and `Authorization: VALUE`.
        let apart = words.windows(2).map(|pair| (&*pair[0], &*pair[1]));
        let apart = apart.filter(|(flag, value)| flag.starts_with('-') && !value.starts_with('-'));
        let joined = words.iter().filter_map(|word| word.split_once(['=', ':']));
        let is_named = |name: &str| holds_credential(name) && !name.contains('/');
        let given = apart.chain(joined).filter(|(name, _)| is_named(name));
        self.secrets.extend(given.map(|(_, value)| value.trim().to_owned()));
        words.iter().for_each(|word| self.note_url(word));
    }

    /// If the text is a URL, its password and its keys are secrets.
    fn note_url(&mut self, text: &str) {
        let Ok(url) = Url::parse(text) else { return };
        let is_key = |name: &str| holds_credential(name) || is_secret_parameter(name);
        let written =
            url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        let written = written.filter(|(name, _)| is_key(name)).map(|(_, value)| value);
        self.secrets.extend(written.chain(url.password()).map(Into::into));
        let decoded = url.query_pairs().filter(|(name, _)| is_key(name));
        self.secrets.extend(decoded.map(|(_, value)| value.into_owned()));
        if matches!(url.scheme(), "http" | "https" | "ws" | "wss") {
            self.secrets.extend(keys_in_path(url.path()));
        }
    }

    fn fill_pairs(
        &mut self,
        pairs: &[(String, String)],
        are_headers: bool,
    ) -> Result<Vec<(String, String)>, LiveError> {
        let mut filled = Vec::new();
        for (name, value) in pairs {
            let value = self.fill(value, are_headers || holds_credential(name))?;
            self.note_url(&value);
            self.secrets.extend(holds_credential(name).then(|| value.clone()));
            filled.push((name.clone(), value));
        }
        Ok(filled)
    }

    /// Replaces each `${NAME}`. Its value is noted as a secret if `is_secret` is set or the name
    /// suggests a credential, so `${HOME}` in a path is not one.
    fn fill(&mut self, text: &str, is_secret: bool) -> Result<String, LiveError> {
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, (name, after))) =
            rest.split_once("${").and_then(|(before, open)| Some((before, open.split_once('}')?)))
        {
            let value = std::env::var(name)
                .map_err(|_| LiveError(format!("the environment variable {name} is not set")))?;
            filled.extend([before, &value]);
            self.variables.extend((!NON_SECRET_VARIABLES.contains(&name)).then(|| name.to_owned()));
            if is_secret || holds_credential(name) {
                self.secrets.push(value);
            }
            rest = after;
        }
        Ok(filled + rest)
    }
}

/// The headers of a resolved address. An error does not repeat a value, which may be a credential.
pub(crate) fn header_map(headers: &[(String, String)]) -> Result<HeaderMap, LiveError> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let (Ok(header), Ok(mut value)) =
            (HeaderName::try_from(name), HeaderValue::try_from(value))
        else {
            return Err(LiveError(format!(
                "the header `{name}` has a name or a value that HTTP does not allow"
            )));
        };
        value.set_sensitive(true);
        map.append(header, value);
    }
    Ok(map)
}

/// Whether a variable's name suggests a credential. `_KEY` counts here, though in a tool's
/// arguments it usually names a record.
fn holds_credential(variable: &str) -> bool {
    is_credential(variable) || ["_KEY", "_PAT"].iter().any(|ending| variable.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_in_the_path_of_a_servers_url_is_a_secret() {
        let (key, mut environment) = ("x7Kq9Zp2LmW4vT8b", Environment::default());
        let url = format!("https://mcp.example/s/{key}/mcp");
        environment.resolve(&Address::Url { url, headers: Vec::new() }).unwrap();
        environment.note_url("file:///data/a1b2c3d4e5f6a7b8");
        assert_eq!(environment.secrets, [key]);
    }
}
