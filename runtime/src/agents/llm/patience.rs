//! How long to wait for a provider.
//!
//! A run that times out fails, which blames the model. So where the provider is at fault, the
//! agent has to give up first.

use std::{
    hash::{BuildHasher, RandomState},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, ensure};
use reqwest::header::HeaderMap;

use super::{Options, options::variable};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Where no time-out is known, a server still cannot park the agent for a day.
const LONGEST_ASKED: Duration = Duration::from_secs(3600);
/// The harness's clock started before this process did, and it must see the exit in time.
const LARGEST_MARGIN: Duration = Duration::from_secs(3);

pub(super) struct Patience {
    started: Instant,
    /// The run's time-out, less a margin.
    allowed: Option<Duration>,
    max_retries: u32,
    slowest_reply: Option<Duration>,
    /// To failed requests, and the pauses after them.
    lost: Duration,
}

impl Patience {
    pub(super) fn start(options: &Options) -> anyhow::Result<Self> {
        let timeout = variable("ASOF_TIMEOUT_MS").map(|text| text.parse()).transpose();
        let timeout = timeout.context("ASOF_TIMEOUT_MS is not a number of milliseconds")?;
        let timeout = timeout.map(Duration::from_millis);
        Ok(Self {
            started: Instant::now(),
            allowed: timeout.map(|timeout| timeout - LARGEST_MARGIN.min(timeout / 4)),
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
        // A model that spent the run's time at its usual pace has earned its time-out.
        let on_pace = self.slowest_reply.is_some_and(|slowest| sent.elapsed() <= slowest * 2);
        ensure!(
            on_pace && retries == 0 && self.lost <= allowed / 10,
            "no reply after {:.1?}, and the run is about to time out",
            sent.elapsed()
        );
        Ok(request.await)
    }

    pub(super) fn replied(&mut self, took: Duration) {
        self.slowest_reply = self.slowest_reply.max(Some(took));
    }

    /// The pause before the next try of a request that has failed, or why there is to be none.
    pub(super) fn failed(
        &mut self,
        took: Duration,
        retries: u32,
        asked: Option<Duration>,
    ) -> anyhow::Result<Duration> {
        ensure!(retries < self.max_retries, "gave up after {retries} retries");
        let pause = asked.unwrap_or_else(|| back_off(retries));
        let left = self.allowed.map(|allowed| allowed.saturating_sub(self.started.elapsed()));
        ensure!(
            pause < left.unwrap_or(LONGEST_ASKED),
            "there is no time to wait {pause:.1?} and try again"
        );
        self.lost += took + pause;
        Ok(pause)
    }
}

/// Jittered, or the runs of a batch would all come back at once.
fn back_off(retries: u32) -> Duration {
    let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(retries)).min(LONGEST_PAUSE);
    let chance = RandomState::new().hash_one(retries) as f64 / u64::MAX as f64;
    pause.mul_f64(1.0 - chance / 4.0)
}

/// The pause that a response asks for.
pub(super) fn asked_pause(headers: &HeaderMap) -> Option<Duration> {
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
        asked_pause(&headers.collect()).map(|pause| pause.as_millis())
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
            assert!((most * 3 / 4..=most).contains(&back_off(retries).as_millis()), "{retries}");
        }
    }
}
