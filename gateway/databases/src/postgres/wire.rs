//! The messages with which a connection to PostgreSQL begins. None is read past its end, so that what
//! follows can be passed on as it is.

use anyhow::{Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::server::Socket;

/// PostgreSQL's own limit on a startup message.
const MAX_BYTES: usize = 10_000;
/// Version 3.0.
pub(super) const PROTOCOL: u32 = 3 << 16;
pub(super) const AUTHENTICATION: u8 = b'R';
pub(super) const PASSWORD: u8 = b'p';
pub(super) const ERROR: u8 = b'E';

/// A length, and then the body, which is what this gives.
pub(super) async fn read_body(from: &mut impl Socket) -> Result<Vec<u8>> {
    let length = from.read_u32().await? as usize;
    ensure!((4..=MAX_BYTES).contains(&length), "this is not PostgreSQL's protocol");
    let mut body = vec![0; length - 4];
    from.read_exact(&mut body).await?;
    Ok(body)
}

pub(super) async fn read(from: &mut impl Socket) -> Result<(u8, Vec<u8>)> {
    Ok((from.read_u8().await?, read_body(from).await?))
}

/// A client's first message has no tag.
pub(super) async fn send(to: &mut impl Socket, tag: Option<u8>, body: &[u8]) -> Result<()> {
    let length = u32::try_from(body.len() + 4)?.to_be_bytes();
    Ok(to.write_all(&[tag.as_slice(), &length, body].concat()).await?)
}

/// The number that a body starts with, and the rest.
pub(super) fn split_code(body: &[u8]) -> Option<(u32, &[u8])> {
    body.split_first_chunk().map(|(code, rest)| (u32::from_be_bytes(*code), rest))
}

/// Each text, with a zero after it.
pub(super) fn terminated<'a>(texts: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    texts.into_iter().flat_map(|text| text.iter().copied().chain([0])).collect()
}
