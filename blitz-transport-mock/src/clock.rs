//! Virtual time.

use std::{collections::BTreeMap, time::Duration};

use futures_channel::oneshot;
use futures_util::{FutureExt, future};

use crate::{BoxFuture, pb};

/// Virtual time starts at the beginning of 2026.
const EPOCH: Duration = Duration::from_secs(1_767_225_600);

#[derive(Default)]
pub(crate) struct Clock {
    pub(crate) now: Duration,
    timers: BTreeMap<Duration, Vec<oneshot::Sender<()>>>,
}

impl Clock {
    pub(crate) fn sleep(&mut self, duration: Duration) -> BoxFuture<'static, ()> {
        let (sender, receiver) = oneshot::channel();
        self.timers.entry(self.now.saturating_add(duration)).or_default().push(sender);
        // Time stops with the mock.
        receiver
            .then(|fired| {
                if fired.is_ok() {
                    future::ready(()).left_future()
                } else {
                    future::pending().right_future()
                }
            })
            .boxed()
    }

    /// Moves to the next timer that someone waits on and fires it, if it is due by `limit`.
    pub(crate) fn fire_next(&mut self, limit: Duration) -> bool {
        while let Some(entry) = self.timers.first_entry().filter(|entry| *entry.key() <= limit) {
            let (time, timers) = entry.remove_entry();
            if timers.into_iter().filter_map(|timer| timer.send(()).ok()).count() > 0 {
                self.now = self.now.max(time);
                return true;
            }
        }
        false
    }

    pub(crate) fn timestamp(&self) -> Option<pb::Timestamp> {
        let since_1970 = pb::Duration::try_from(EPOCH.checked_add(self.now)?).ok()?;
        Some(pb::Timestamp { seconds: since_1970.seconds, nanos: since_1970.nanos })
    }
}
