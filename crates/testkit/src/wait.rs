//! Waiting for something to happen, in place of sleeping for a guessed time.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

/// The default time limit for a test's wait. It is long enough that only a real failure, never a
/// busy machine, uses it up.
pub(crate) const PATIENCE: Duration = Duration::from_secs(150);

const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Polls until `done`, and panics with `what` if that never happens.
#[track_caller]
pub fn wait_until(what: &str, done: impl FnMut() -> bool) {
    wait_at_most(PATIENCE, what, done);
}

/// Polls like [`wait_until`], for something that takes minutes by design.
#[track_caller]
pub fn wait_at_most(limit: Duration, what: &str, done: impl FnMut() -> bool) {
    assert!(poll(limit, done), "waited {limit:?} in vain until {what}");
}

/// Whether `done` came true within `limit`.
///
/// The pauses grow with the wait, because checking `done` often starts a process.
pub(crate) fn poll(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !done() {
        if start.elapsed() > limit {
            return false;
        }
        thread::sleep((start.elapsed() / 5).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }
    true
}

/// Holds [responses](crate::Response::held) back while the test acts. Clones share one state.
#[derive(Clone, Debug, Default)]
pub struct Latch {
    arrivals: Arc<AtomicUsize>,
    released: Arc<OnceLock<()>>,
}

impl Latch {
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits until `count` requests have reached the latch.
    #[track_caller]
    pub fn wait_for(&self, count: usize) {
        let what = format!("{count} request(s) reach the latch");
        wait_until(&what, || self.arrivals.load(SeqCst) >= count);
    }

    /// Lets every held response go, now and from now on.
    pub fn release(&self) {
        self.released.get_or_init(|| ());
    }

    pub(crate) fn hold(&self) {
        self.arrivals.fetch_add(1, SeqCst);
        self.released.wait();
    }
}
