//! Logs in to the server on an application's behalf.

use anyhow::{Context, Result, bail};
use postgres_protocol::authentication::{
    md5_hash,
    sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256},
};

use super::{
    server::{Server, Socket},
    wire::{self, AUTHENTICATION, PASSWORD, PROTOCOL, terminated},
};

// What the server asks for.
const DONE: u32 = 0;
pub(super) const CLEARTEXT: u32 = 3;
const MD5: u32 = 5;
const SASL: u32 = 10;
const SASL_CONTINUE: u32 = 11;
const SASL_FINAL: u32 = 12;

/// A startup message's names and values.
pub(super) type Parameters<'a> = Vec<[&'a [u8]; 2]>;

/// Gives the connection, and the server's message that accepts or refuses it.
pub(super) async fn log_in(
    server: &Server,
    database: &str,
    asked: &Parameters<'_>,
) -> Result<(Box<dyn Socket>, (u8, Vec<u8>))> {
    let config = &server.config;
    let user = config.get_user().unwrap_or_default().as_bytes();
    let password = config.get_password().unwrap_or_default();
    let mut socket = server.dial().await?;
    let startup = startup(user, database, config.get_options().unwrap_or_default(), asked);
    wire::send(&mut socket, None, &startup).await?;
    let mut scram = None;
    loop {
        let (tag, body) = wire::read(&mut socket).await?;
        let reply = match wire::split_code(&body).filter(|_| tag == AUTHENTICATION) {
            None | Some((DONE, _)) => return Ok((socket, (tag, body))),
            Some((CLEARTEXT, _)) => terminated([password]),
            Some((MD5, salt)) => {
                terminated([md5_hash(user, password, salt.try_into()?).as_bytes()])
            }
            Some((SASL, _)) => {
                let first = scram
                    .insert(ScramSha256::new(password, ChannelBinding::unsupported()))
                    .message();
                let length = u32::try_from(first.len())?.to_be_bytes();
                [SCRAM_SHA_256.as_bytes(), &[0], &length, first].concat()
            }
            Some((SASL_CONTINUE, challenge)) => {
                let scram = scram.as_mut().context("the server has skipped a step")?;
                scram.update(challenge)?;
                scram.message().to_vec()
            }
            Some((SASL_FINAL, proof)) => {
                scram.as_mut().context("the server has skipped a step")?.finish(proof)?;
                continue;
            }
            Some(_) => bail!("the server asks for more than a password"),
        };
        wire::send(&mut socket, Some(PASSWORD), &reply).await?;
    }
}

/// The application chooses its settings, but neither its role nor its database.
fn startup(user: &[u8], database: &str, options: &str, asked: &Parameters<'_>) -> Vec<u8> {
    let more = asked.iter().filter(|[name, _]| *name == b"options").map(|[_, value]| *value);
    let options = Vec::from_iter([options.as_bytes()].into_iter().chain(more)).join(&b' ');
    let own: [[&[u8]; 2]; 3] =
        [[b"user", user], [b"database", database.as_bytes()], [b"options", &options]];
    let is_setting = |[name, _]: &&[&[u8]; 2]| {
        own.iter().all(|[taken, _]| taken != name)
            && *name != b"replication"
            && !name.starts_with(b"_pq_.")
    };
    let pairs = terminated(asked.iter().filter(is_setting).chain(&own).flatten().copied());
    [&PROTOCOL.to_be_bytes()[..], &pairs, &[0]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_application_keeps_its_settings_and_gets_asofs_role_and_database() {
        let asked = [
            ["user", "root"],
            ["database", "shop"],
            ["replication", "1"],
            ["options", "-c b=2"],
            ["TimeZone", "UTC"],
        ];
        let sent =
            startup(b"me", "copy", "-c a=1", &asked.map(|pair| pair.map(str::as_bytes)).into());
        assert_eq!(
            sent,
            b"\0\x03\0\0TimeZone\0UTC\0user\0me\0database\0copy\0options\0-c a=1 -c b=2\0\0"
        );
    }
}
