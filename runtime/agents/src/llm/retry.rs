//! When to retry a request to the provider, and when to give up.
//!
//! A run that times out counts against the model. So if the provider is at fault, the agent must
//! exit with an error before the run's timeout.

use std::{
    hash::{BuildHasher, RandomState},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, ensure};
use asof_dialects::variable;
use reqwest::header::HeaderMap;

use super::LlmOptions;

const INITIAL_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// Limits the pause that a server can ask for when the run's timeout is unknown.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// How long before the run's timeout the agent gives up. The harness's clock started before this
/// process did, and the harness must see the exit in time.
const MAX_TIMEOUT_MARGIN: Duration = Duration::from_secs(3);

/// Decides on retries, from the number made so far and the time that the run has left.
pub(super) struct RetryPolicy {
    started: Instant,
    /// The run's time-out, less a margin.
    allowed: Option<Duration>,
    max_retries: u32,
    slowest_reply: Option<Duration>,
    /// The time spent on failed requests and the pauses after them.
    lost: Duration,
}

impl RetryPolicy {
    pub(super) fn start(options: &LlmOptions) -> anyhow::Result<Self> {
        let timeout = variable("ASOF_TIMEOUT_MS").map(|text| text.parse()).transpose();
        let timeout = timeout.context("ASOF_TIMEOUT_MS is not a number of milliseconds")?;
        let timeout = timeout.map(Duration::from_millis);
        Ok(Self {
            started: Instant::now(),
            allowed: timeout.map(|timeout| timeout - MAX_TIMEOUT_MARGIN.min(timeout / 4)),
            max_retries: options.max_retries,
            slowest_reply: None,
            lost: Duration::ZERO,
        })
    }

    /// Waits for a request, unless the run is about to time out and the provider is to blame.
    pub(super) async fn wait_for<T>(
        &self,
        request: impl Future<Output = T>,
        retries: u32,
    ) -> anyhow::Result<T> {
        let (sent, mut request) = (Instant::now(), std::pin::pin!(request));
        let Some(allowed) = self.allowed else { return Ok(request.await) };
        let left = allowed.saturating_sub(self.started.elapsed());
        if let Ok(response) = tokio::time::timeout(left, &mut request).await {
            return Ok(response);
        }
        // If replies came at their usual pace, the timeout is the model's fault, so let it happen.
        let on_pace = self.slowest_reply.is_some_and(|slowest| sent.elapsed() <= slowest * 2);
        ensure!(
            on_pace && retries == 0 && self.lost <= allowed / 10,
            "no reply after {:.1?}, and the run is about to time out",
            sent.elapsed()
        );
        Ok(request.await)
    }

    pub(super) fn record_reply(&mut self, took: Duration) {
        self.slowest_reply = self.slowest_reply.max(Some(took));
    }

    /// The pause before the next try of a request that has failed, or why there is to be none.
    pub(super) fn next_pause(
        &mut self,
        took: Duration,
        retries: u32,
        asked: Option<Duration>,
    ) -> anyhow::Result<Duration> {
        ensure!(retries < self.max_retries, "gave up after {retries} retries");
        let pause = asked.unwrap_or_else(|| backoff(retries));
        let left = self.allowed.map(|allowed| allowed.saturating_sub(self.started.elapsed()));
        ensure!(
            pause < left.unwrap_or(MAX_RETRY_AFTER),
            "there is no time to wait {pause:.1?} and try again"
        );
        self.lost += took + pause;
        Ok(pause)
    }
}

/// Exponential backoff, with jitter so that the runs of a batch do not all retry at once.
fn backoff(retries: u32) -> Duration {
    let pause = INITIAL_BACKOFF.saturating_mul(2u32.saturating_pow(retries)).min(MAX_BACKOFF);
    let chance = RandomState::new().hash_one(retries) as f64 / u64::MAX as f64;
    pause.mul_f64(1.0 - chance / 4.0)
}

/// The pause that a response asks for.
pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let span = |name, per_second: f64| {
        let count = header(name)?.parse().ok().filter(|count: &f64| *count > 0.0)?;
        Some(Duration::try_from_secs_f64(count / per_second).unwrap_or(Duration::MAX))
    };
    let date = |name| httpdate::parse_http_date(header(name)?).ok();
    #[expect(clippy::disallowed_methods, reason = "the server gave a date, but not its own time")]
    let until =
        || date("retry-after")?.duration_since(date("date").unwrap_or(SystemTime::now())).ok();
    let pause = span("retry-after-ms", 1000.0).or_else(|| span("retry-after", 1.0)).or_else(until);
    pause.filter(|pause| !pause.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(headers: &[(&'static str, &str)]) -> Option<u128> {
        let headers = headers.iter().map(|(k, v)| (k.parse().unwrap(), v.parse().unwrap()));
        retry_after(&headers.collect()).map(|pause| pause.as_millis())
    }

    #[test]
    fn a_pause_is_read_in_every_form() {
        assert_eq!(asked(&[("retry-after", "2")]), Some(2000));
        assert_eq!(asked(&[("retry-after", "0.5")]), Some(500));
        assert_eq!(asked(&[("retry-after", "2"), ("retry-after-ms", "1250")]), Some(1250));
        let date = ("date", "Sun, 06 Nov 1994 08:49:37 GMT");
        assert_eq!(asked(&[date, ("retry-after", "Sun, 06 Nov 1994 08:49:44 GMT")]), Some(7000));
        assert!(asked(&[("retry-after", "Fri, 31 Dec 9999 23:59:59 GMT")]).is_some());
        assert_eq!(asked(&[("retry-after", "1e300")]), Some(Duration::MAX.as_millis()));
    }

    #[test]
    fn a_senseless_pause_is_left_to_the_back_off() {
        for value in ["", "0", "-1", "NaN", "soon", "Sun, 06 Nov 1994 08:49:37 GMT"] {
            assert_eq!(asked(&[("retry-after", value)]), None, "{value}");
        }
    }

    #[test]
    fn the_back_off_doubles_up_to_a_ceiling() {
        for (retries, most) in [(0, 500), (1, 1000), (3, 4000), (9, 30_000), (u32::MAX, 30_000)] {
            assert!((most * 3 / 4..=most).contains(&backoff(retries).as_millis()), "{retries}");
        }
    }
}
