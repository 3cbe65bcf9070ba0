//! Runs scripts and the service's own timers, on whichever thread is using the mock.

use std::{
    collections::BTreeMap,
    mem,
    sync::{
        Arc, Mutex, TryLockError,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    task::{Context, Poll, Wake, Waker},
};

use futures_util::{StreamExt, stream::FuturesUnordered};

use crate::{BoxFuture, lock};

#[derive(Default)]
pub(crate) struct Executor {
    running: Mutex<FuturesUnordered<BoxFuture<'static, ()>>>,
    spawned: Mutex<Vec<BoxFuture<'static, ()>>>,
    signal: Arc<Signal>,
}

#[derive(Default)]
struct Signal {
    has_work: AtomicBool,
    /// How many threads are in `run_after`, and so will see new work by themselves.
    attendants: AtomicUsize,
    /// The waiting readers, by call. They are woken to do work that arises from outside the mock.
    readers: Mutex<BTreeMap<u64, Waker>>,
}

impl Executor {
    /// Only for use within `run_after`, which then starts the future.
    pub(crate) fn spawn(&self, future: impl Future<Output = ()> + Send + 'static) {
        lock(&self.spawned).push(Box::pin(future));
        self.signal.has_work.store(true, SeqCst);
    }

    /// Does `action`, and then runs every future until none can go on.
    pub(crate) fn run_after<T>(&self, action: impl FnOnce() -> T) -> T {
        self.signal.attendants.fetch_add(1, SeqCst);
        let result = action();
        self.run();
        self.signal.attendants.fetch_sub(1, SeqCst);
        // For work that came just before this thread stopped counting as an attendant.
        self.run();
        result
    }

    pub(crate) fn set_reader(&self, call: u64, waker: Option<&Waker>) {
        let mut readers = lock(&self.signal.readers);
        match waker {
            Some(waker) => readers.insert(call, waker.clone()),
            None => readers.remove(&call),
        };
    }

    fn run(&self) {
        while self.signal.has_work.load(SeqCst) {
            let mut running = match self.running.try_lock() {
                Ok(running) => running,
                Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
                // Whoever holds it looks for work again afterwards.
                Err(TryLockError::WouldBlock) => return,
            };
            self.signal.has_work.store(false, SeqCst);
            running.extend(mem::take(&mut *lock(&self.spawned)));
            let waker = Waker::from(Arc::clone(&self.signal));
            while let Poll::Ready(Some(())) =
                running.poll_next_unpin(&mut Context::from_waker(&waker))
            {}
        }
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.has_work.store(true, SeqCst);
        if self.attendants.load(SeqCst) == 0 {
            let readers = mem::take(&mut *lock(&self.readers));
            readers.into_values().for_each(Waker::wake);
        }
    }
}
