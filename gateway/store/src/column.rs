//! The column `entry`. It holds an entry's text, and for a request to a model that text deflated: most of
//! one is the same few hundred bytes of names, which are too scattered to be shared as bodies.

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};

/// Deflate's preset dictionary. It is part of the format, and never changes.
const DICTIONARY: &str = concat!(
    r#""provider":"anthropic","path":"/v1/messages","system":"max_tokens":"type":"message","role":"assistant","#,
    r#""content":[{"type":"text","text":""},{"type":"tool_use","id":"toolu_","name":"","input":{"tool_result","#,
    r#""tool_use_id":"stop_reason":"end_turn","stop_sequence":null,"usage":{"input_tokens":"#,
    r#""cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"#,
    r#""ephemeral_1h_input_tokens":0},"output_tokens":"service_tier":"standard"}"#,
    r#""path":"/responses","id":"resp_","object":"response","created_at":"status":"completed","background":false,"#,
    r#""error":null,"incomplete_details":null,"instructions":"max_output_tokens":null,"max_tool_calls":null,"#,
    r#""output":[{"id":"msg_","type":"output_text","annotations":[],"logprobs":[],"text":"type":"function_call","#,
    r#""call_id":"function_call_output","parallel_tool_calls":true,"previous_response_id":null,"prompt_cache_key":null,"#,
    r#""reasoning":{"effort":null,"summary":null},"safety_identifier":null,"store":true,"temperature":1.0,"#,
    r#""text":{"format":{"type":"text"},"verbosity":"medium"},"tool_choice":"auto","top_logprobs":0,"top_p":1.0,"#,
    r#""truncation":"disabled","input_tokens_details":{"output_tokens_details":"user":null,"metadata":{}"#,
    r#""tools":[{"type":"function","function":{"name":"","description":"","parameters":{"type":"object","properties":{"#,
    r#""required":["additionalProperties":false},"strict":true}"tool_calls":[{"id":"call_","arguments":"{\"role":"tool","#,
    r#""tool_call_id":"stream":true,"stream_options":{"include_usage":true}"streamed":true,"cost_usd":0.00"#,
    r#"{"version":1,"run_id":"run-","seq":,"at":"20","kind":"model","provider":"openai","path":"/chat/completions","#,
    r#""model":"gpt-","request":{"model":"messages":[{"role":"system","content":""},{"role":"user","content":""}],"#,
    r#""status":200,"reply":{"id":"chatcmpl-","object":"chat.completion","created":1,"choices":[{"index":0,"message":"#,
    r#"{"role":"assistant","content":"","refusal":null,"annotations":[]},"logprobs":null,"finish_reason":"stop"}],"#,
    r#""usage":{"prompt_tokens":,"completion_tokens":,"total_tokens":,"prompt_tokens_details":{"cached_tokens":0,"#,
    r#""audio_tokens":0},"completion_tokens_details":{"reasoning_tokens":0,"audio_tokens":0,"accepted_prediction_tokens":0,"#,
    r#""rejected_prediction_tokens":0}},"service_tier":"default","system_fingerprint":"fp_"},"tokens":{"input":,"output":},"#,
    r#""clock":"20Z","ms":"#,
);
/// Far more than a request and its reply can come to.
const MAX_INFLATED_BYTES: usize = 1 << 29;

/// An entry's text, with its references, however the column holds it.
pub(crate) struct EntryText(pub(crate) String);

impl FromSql for EntryText {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        match value {
            ValueRef::Blob(bytes) => inflated(bytes).ok_or(FromSqlError::InvalidType).map(Self),
            text => String::column_result(text).map(Self),
        }
    }
}

/// Deflates one entry after another, since making its tables takes longer than an entry does.
#[derive(Default)]
pub(crate) struct Deflater(Option<Compress>);

impl Deflater {
    /// `None` for a kind that is stored as text.
    pub(crate) fn of(&mut self, kind: &str, text: &str) -> Option<Vec<u8>> {
        let new = || Compress::new(Compression::new(3), false);
        let deflate = (kind == "model").then(|| self.0.get_or_insert_with(new))?;
        deflate.reset();
        deflate.set_dictionary(DICTIONARY.as_bytes()).ok()?;
        let mut bytes = Vec::with_capacity(text.len() + text.len() / 8 + 64);
        let status = deflate.compress_vec(text.as_bytes(), &mut bytes, FlushCompress::Finish);
        matches!(status, Ok(Status::StreamEnd)).then_some(bytes)
    }
}

/// `None` unless the bytes are exactly one deflated text.
pub(crate) fn inflated(bytes: &[u8]) -> Option<String> {
    let (mut inflate, mut text) = (Decompress::new(false), Vec::new());
    inflate.set_dictionary(DICTIONARY.as_bytes()).ok()?;
    while text.len() <= MAX_INFLATED_BYTES {
        text.reserve(text.len().max(4096));
        let rest = bytes.get(inflate.total_in() as usize..)?;
        match inflate.decompress_vec(rest, &mut text, FlushDecompress::None).ok()? {
            Status::StreamEnd => {
                return String::from_utf8(text)
                    .ok()
                    .filter(|_| inflate.total_in() == bytes.len() as u64);
            }
            _ if text.len() < text.capacity() => return None,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_comes_back_whole_and_a_cut_or_extended_one_not_at_all() {
        let mut deflater = Deflater::default();
        assert_eq!(deflater.of("call", "{}"), None);
        for text in [
            String::new(),
            "é\u{1}".repeat(50_000),
            (0..9000).map(|n| (n * n).to_string()).collect(),
        ] {
            let bytes = deflater.of("model", &text).unwrap();
            assert_eq!(inflated(&bytes), Some(text));
            assert_eq!(
                inflated(&bytes[..bytes.len() - 1]).or(inflated(&[&bytes[..], b"x"].concat())),
                None
            );
        }
    }
}
