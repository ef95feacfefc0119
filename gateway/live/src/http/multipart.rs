//! A `multipart/form-data` body, by its parts. Clients draw the boundary at random, so a replay could
//! match no such body as it was sent.

use std::convert::Infallible;

use axum::body::Bytes;
use futures_util::{FutureExt, stream};

/// One field or file of a form.
pub(super) struct Part {
    pub(super) name: String,
    pub(super) file_name: Option<String>,
    pub(super) content: Bytes,
}

/// `None` if the body is malformed.
pub(super) fn parts(body: &[u8], content_type: &str) -> Option<Vec<Part>> {
    let whole = stream::iter([Ok::<_, Infallible>(Bytes::copy_from_slice(body))]);
    let mut form = multer::Multipart::new(whole, multer::parse_boundary(content_type).ok()?);
    let read = async {
        let mut parts = Vec::new();
        while let Some(field) = form.next_field().await.ok()? {
            let (name, file_name) = (field.name()?.to_owned(), field.file_name().map(Into::into));
            parts.push(Part { name, file_name, content: field.bytes().await.ok()? });
        }
        Some(parts)
    };
    // All of the body is there, so nothing is waited for.
    read.now_or_never()?
}
