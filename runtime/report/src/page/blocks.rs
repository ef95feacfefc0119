//! Data that the page unpacks only when it needs it: deflated, and then in Base64.

use std::io::{self, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::DeflateEncoder};
use serde::Serialize;

/// Bytes of JSON: enough for neighbouring runs to compress well, and quick to unpack.
const BLOCK_BYTES: usize = 512 * 1024;

/// Values as lines of JSON, packed a block at a time.
#[derive(Default)]
pub(super) struct Blocks {
    packed: Vec<String>,
    open: Vec<u8>,
    lines: usize,
}

impl Blocks {
    /// Returns the block and the line.
    pub(super) fn add(&mut self, value: &impl Serialize) -> io::Result<[usize; 2]> {
        if self.open.len() >= BLOCK_BYTES {
            self.close_block()?;
        }
        serde_json::to_writer(&mut self.open, value)?;
        self.open.push(b'\n');
        self.lines += 1;
        Ok([self.packed.len(), self.lines - 1])
    }

    fn close_block(&mut self) -> io::Result<()> {
        self.packed.push(pack(&std::mem::take(&mut self.open))?);
        self.lines = 0;
        Ok(())
    }

    pub(super) fn finish(mut self) -> io::Result<Vec<String>> {
        self.close_block()?;
        Ok(self.packed)
    }
}

pub(super) fn pack(bytes: &[u8]) -> io::Result<String> {
    let mut deflated = DeflateEncoder::new(Vec::new(), Compression::default());
    deflated.write_all(bytes)?;
    Ok(BASE64_STANDARD.encode(deflated.finish()?))
}
