//! Traces what an application did with hosts that no service answers for.

use std::{collections::BTreeSet, sync::Arc};

use asof_data::text;
use asof_gateway::{CallContext, Run};
use asof_policies::ArtifactId;
use asof_trace::{Call, Code, Refusal, Source};
use parking_lot::Mutex;
use serde_json::json;

use crate::config::MAX_NAME_BYTES;

/// The most hosts whose refusals one run's trace holds.
const MAX_REFUSED: usize = 32;

/// Tells each thing once, so that a loop of retries cannot fill the store.
pub(crate) struct Witness {
    run: Arc<Run>,
    refused: Mutex<BTreeSet<String>>,
    disclosed: Mutex<BTreeSet<ArtifactId>>,
}

impl Witness {
    pub(crate) fn new(run: Arc<Run>) -> Self {
        Self { run, refused: Mutex::default(), disclosed: Mutex::default() }
    }

    /// Gives the refusal for the application.
    pub(crate) async fn unmapped(&self, host: &str) -> Refusal {
        let host = text::clip(host, MAX_NAME_BYTES);
        let refusal = Code::Unsupported.because(format!(
            "the application tried to reach `{host}`, which asof does not answer for: under `hosts` in \
             the config, map it to what stands in for it, or to `ignore`"
        ));
        self.refuse(&host, refusal.clone()).await;
        refusal
    }

    pub(crate) async fn failed_handshake(&self, host: &str, cause: &str) {
        let refusal = Code::Unsupported.because(format!(
            "the application's TLS handshake with `{host}` failed ({cause}): have it speak HTTP/1.1 and \
             trust the certificate in SSL_CERT_FILE, or map the host to `ignore`"
        ));
        self.refuse(host, refusal).await
    }

    async fn refuse(&self, host: &str, refusal: Refusal) {
        self.note(|context| {
            let mut refused = self.refused.lock();
            (refused.len() < MAX_REFUSED && refused.insert(host.to_owned())).then(|| {
                let mut call = call(host, context);
                call.refuse(refusal);
                call
            })
        })
        .await
    }

    /// Looks for hidden records' secrets in what was sent to an ignored host.
    pub(crate) async fn ignored(&self, host: &str, target: &str, body: &[u8]) {
        self.note(|context| {
            let texts =
                context.has_secrets().then(|| [target.into(), String::from_utf8_lossy(body)])?;
            let (mut disclosed, mut known) = (context.disclosed_in(&texts), self.disclosed.lock());
            disclosed.retain(|id| known.insert(id.clone()));
            (!disclosed.is_empty()).then(|| Call { disclosed, ..call(host, context) })
        })
        .await
    }

    async fn note(&self, make: impl FnOnce(&CallContext<'_>) -> Option<Call>) {
        let noted = self.run.observe(|context| {
            let is_served = !self.run.has_ended() || self.run.is_held();
            if let Some(call) = is_served.then(|| make(context)).flatten() {
                context.trace_seen(call);
            }
        });
        // If the store failed, the run has been made an error.
        drop(noted.await);
    }
}

fn call(host: &str, context: &CallContext<'_>) -> Call {
    let call = Call::new("reach_host".into(), json!({"host": host}), context.now());
    Call { source: Some(Source::Host), ..call }
}
