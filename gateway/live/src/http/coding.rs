//! Takes the content coding off a body, so that it can be redacted and audited.

use std::{
    borrow::Cow,
    io::{self, Read},
};

use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use reqwest::header::{CONTENT_ENCODING, HeaderMap};
use ruzstd::decoding::StreamingDecoder;

use super::body::{MAX_BODY_BYTES, too_large};
use crate::credentials::header_text;

const MAX_CODINGS: usize = 3;

/// `body` is `None` if it was past the limit. An error says why there is no content to keep.
pub fn decoded<'a>(body: Option<&'a [u8]>, headers: &HeaderMap) -> Result<Cow<'a, [u8]>, String> {
    let mut body = Cow::from(body.ok_or_else(too_large)?);
    let named: Vec<_> = headers.get_all(CONTENT_ENCODING).iter().map(header_text).collect();
    let named = named.join(",").to_ascii_lowercase();
    let codings = named.rsplit(',').map(str::trim).filter(|name| !matches!(*name, "" | "identity"));
    for (layer, coding) in codings.enumerate() {
        if body.is_empty() {
            break;
        }
        let plain = decode(coding, &body).ok().filter(|_| layer < MAX_CODINGS);
        body = plain.ok_or("its content coding is unknown or damaged")?.into();
        if body.len() > MAX_BODY_BYTES {
            return Err(too_large());
        }
    }
    Ok(body)
}

/// Stops one byte past the limit.
fn decode(coding: &str, mut body: &[u8]) -> io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    let mut read = |reader: &mut dyn Read| {
        let room = MAX_BODY_BYTES + 1 - plain.len();
        reader.take(room as u64).read_to_end(&mut plain).map(|length| length < room)
    };
    match coding {
        "gzip" | "x-gzip" => drop(read(&mut MultiGzDecoder::new(body))?),
        // RFC 9110 asks for the zlib wrapper, and notes that some servers leave it out.
        "deflate" if has_zlib_header(body) => drop(read(&mut ZlibDecoder::new(body))?),
        "deflate" => drop(read(&mut DeflateDecoder::new(body))?),
        "br" => drop(read(&mut brotli_decompressor::Decompressor::new(body, 4096))?),
        // The decoder reads one frame, and a body may have several.
        "zstd" => {
            while !body.is_empty()
                && read(&mut StreamingDecoder::new(&mut body).map_err(io::Error::other)?)?
            {
            }
        }
        _ => return Err(io::ErrorKind::Unsupported.into()),
    }
    Ok(plain)
}

fn has_zlib_header(body: &[u8]) -> bool {
    matches!(body, [method, flags, ..] if method & 0x0f == 8 && u16::from_be_bytes([*method, *flags]) % 31 == 0)
}
