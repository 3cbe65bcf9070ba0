//! The handle with which a test sets up, drives and inspects the service.

use std::{
    collections::VecDeque,
    fmt, io,
    path::Path,
    pin::pin,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    task::{Context, Poll, Wake, Waker},
    thread::{self, Thread},
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_channel::oneshot;
use futures_util::{FutureExt, TryStreamExt, stream};

use crate::{
    Agent, Body, BoxFuture, Client, Code, Error, Fault, Options, Refusal, Remote, Rpc,
    ServerStream, Transport, Unary,
    executor::Executor,
    fault, lock, pb,
    routes::{Responses, Routes},
    service::{self, Service},
};

/// How much of the latest requests is kept for inspection.
const MAX_LOGGED_CALLS: usize = 10_000;
const MAX_LOGGED_BYTES: usize = 64 << 20;
const REAL_TIME_TICK: Duration = Duration::from_millis(5);

/// A Blitz service in memory, and a [`Transport`] to it. Clones are the same service.
///
/// It models workspaces, sessions, turns, requests, steering, resuming, background runs,
/// processes, tasks, images, project trust and workers. Any other RPC answers `unimplemented`
/// until it is given a handler with [`on`](Self::on).
#[derive(Clone)]
pub struct Mock(Arc<Shared>);

/// What scripts hold, so that they do not keep alive the mock that holds them.
#[derive(Clone)]
pub(crate) struct WeakMock(Weak<Shared>);

struct Shared {
    service: Mutex<Service>,
    executor: Arc<Executor>,
    front: Mutex<Front>,
}

/// What lies between a client and the service.
#[derive(Default)]
struct Front {
    routes: Routes,
    faults: Vec<(&'static str, Fault)>,
    log: VecDeque<(String, Vec<u8>)>,
    logged_bytes: usize,
    connections: Vec<oneshot::Sender<()>>,
    calls_begun: u64,
}

/// Setting up.
impl Mock {
    /// A service with no script, which refuses to run turns.
    pub fn new() -> Self {
        Self(Arc::new_cyclic(|weak| {
            let executor = Arc::<Executor>::default();
            let service = Service::new(WeakMock(weak.clone()), Arc::clone(&executor));
            let front = Front { routes: service::routes(), ..Front::default() };
            Shared { service: service.into(), executor, front: front.into() }
        }))
    }

    /// A service whose agent follows `script` in every turn, background run and worker run.
    pub fn with_script<F>(script: impl Fn(Agent) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let mock = Self::new();
        mock.act(|service| {
            service.setup.script = Some(Arc::new(move |agent| script(agent).boxed()))
        });
        mock
    }

    /// Answers a unary RPC with `handler`, in place of any model of it.
    pub fn on<R: Unary>(
        &self,
        handler: impl Fn(R) -> Result<R::Response, Refusal> + Send + Sync + 'static,
    ) {
        lock(&self.0.front).routes.set(move |_, request| Ok(stream::iter([handler(request)])));
    }

    /// Answers a streaming RPC with what `handler` yields, up to the first refusal.
    pub fn on_stream<R: ServerStream, I>(&self, handler: impl Fn(R) -> I + Send + Sync + 'static)
    where
        I: IntoIterator<Item = Result<R::Response, Refusal>, IntoIter: Send + 'static>,
    {
        lock(&self.0.front).routes.set(move |_, request| Ok(stream::iter(handler(request))));
    }

    /// Has a hook veto the prompts and steering messages that contain `word`.
    pub fn block_prompts(&self, word: &str, reason: &str) {
        self.act(|service| service.setup.vetoes.push((word.into(), reason.into())));
    }

    /// Sets what GetModel answers.
    pub fn set_model(&self, model: pb::GetModelResponse) {
        self.act(|service| service.setup.model = model);
    }

    /// Gives every workspace project settings with these items, which need trust.
    pub fn set_project_settings(&self, items: Vec<pb::ProjectItem>) {
        self.act(|service| service.setup.project_items = items);
    }

    /// Makes a workspace have to exist, and locks it against other mocks that do the same, which
    /// get `WORKSPACE_BUSY`. Otherwise any absolute path will do.
    pub fn use_real_folders(&self) {
        self.act(|service| service.setup.real_folders = true);
    }

    /// Has the next call of `R` suffer `fault`. Further faults go to the calls after it.
    pub fn inject<R: Rpc>(&self, fault: Fault) {
        lock(&self.0.front).faults.push((R::PATH, fault));
    }
}

/// Driving and inspecting.
impl Mock {
    /// A new client of this service.
    pub fn client(&self) -> Client {
        Client::new(self.clone(), Options::default())
    }

    /// Attaches a new client to the workspace in `dir`.
    pub async fn attach(&self, dir: impl AsRef<Path>) -> Result<Remote, Error> {
        self.client().attach(dir).await
    }

    /// Runs `future` on this thread. Whenever it has to wait, time jumps to the next timer.
    pub fn block_on<F: IntoFuture>(&self, future: F) -> F::Output {
        let parker = Arc::new(Parker { woken: false.into(), thread: thread::current() });
        let (waker, mut future) = (Waker::from(Arc::clone(&parker)), pin!(future.into_future()));
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return output;
            }
            while !parker.woken.swap(false, SeqCst) {
                if !self.act(|service| service.clock.fire_next(Duration::MAX)) {
                    thread::park();
                }
            }
        }
    }

    /// Lets time pass.
    pub fn advance(&self, duration: Duration) {
        let until = self.now().saturating_add(duration);
        while self.act(|service| service.clock.fire_next(until)) {}
        self.act(|service| service.clock.now = until.max(service.clock.now));
    }

    /// From now on, advances with the real clock, for people to watch.
    pub fn follow_real_time(&self) {
        let (mock, mut last) = (WeakMock(Arc::downgrade(&self.0)), Instant::now());
        thread::spawn(move || {
            while let Some(mock) = mock.0.upgrade().map(Mock) {
                let elapsed = last.elapsed();
                last += elapsed;
                mock.advance(elapsed);
                drop(mock);
                thread::sleep(REAL_TIME_TICK);
            }
        });
    }

    /// Breaks every connection that is open now.
    pub fn cut_connections(&self) {
        lock(&self.0.front).connections.clear();
    }

    /// The requests of this RPC that the service has received, among its latest 10,000 calls.
    pub fn calls<R: Rpc>(&self) -> Vec<R> {
        let front = lock(&self.0.front);
        let logged = front.log.iter().filter(|(path, _)| path == R::PATH);
        logged.filter_map(|(_, message)| R::decode(&message[..]).ok()).collect()
    }

    /// What the service has recorded in a session.
    pub fn transcript(&self, session_id: &str) -> Vec<pb::Message> {
        self.act(|service| service.transcript(session_id))
    }

    /// How many agents are at work, in turns, background runs, worker runs and tasks.
    pub fn running_agents(&self) -> usize {
        self.act(|service| service.running_agents())
    }
}

impl Mock {
    /// Changes the service, and lets its scripts react.
    pub(crate) fn act<T>(&self, action: impl FnOnce(&mut Service) -> T) -> T {
        self.0.executor.run_after(|| action(&mut lock(&self.0.service)))
    }

    pub(crate) fn timer(&self, duration: Duration) -> BoxFuture<'static, ()> {
        self.act(|service| service.clock.sleep(duration))
    }

    /// Makes a waiting reader available to run scripts, or no longer.
    pub(crate) fn attend(&self, call: u64, reader: Option<&Waker>) {
        self.0.executor.run_after(|| self.0.executor.set_reader(call, reader));
    }

    /// Gives a call its number, its fault and the signal that cuts it.
    pub(crate) fn begin_call(&self, path: &str) -> (u64, Option<Fault>, oneshot::Receiver<()>) {
        let mut front = lock(&self.0.front);
        let fault = front.faults.extract_if(.., |(target, _)| *target == path).next();
        let (connection, cut) = oneshot::channel();
        front.connections.retain(|connection| !connection.is_canceled());
        front.connections.push(connection);
        front.calls_begun += 1;
        (front.calls_begun, fault.map(|(_, fault)| fault), cut)
    }

    /// How many calls there have been, unless one is under way or an agent is at work.
    #[cfg(feature = "server")]
    pub(crate) fn calls_if_idle(&self) -> Option<u64> {
        let working = self.running_agents() > 0;
        let front = lock(&self.0.front);
        (!working && front.connections.iter().all(oneshot::Sender::is_canceled))
            .then_some(front.calls_begun)
    }

    pub(crate) fn dispatch(&self, path: &str, message: Vec<u8>) -> Result<Responses, Refusal> {
        let mut front = lock(&self.0.front);
        let handler = front.routes.get(path);
        front.logged_bytes += message.len();
        front.log.push_back((path.into(), message.clone()));
        while front.log.len() > MAX_LOGGED_CALLS || front.logged_bytes > MAX_LOGGED_BYTES {
            front.logged_bytes -= front.log.pop_front().map_or(0, |(_, message)| message.len());
        }
        drop(front);
        let unmodelled =
            || Refusal::bare(Code::Unimplemented, format!("the mock has no handler for {path}"));
        handler.ok_or_else(unmodelled)?(self, &message)
    }
}

impl WeakMock {
    /// As [`Mock::act`], if the mock still exists.
    pub(crate) fn act<T>(&self, action: impl FnOnce(&mut Service) -> T) -> Option<T> {
        Some(Mock(self.0.upgrade()?).act(action))
    }
}

impl Transport for Mock {
    fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> BoxFuture<'_, io::Result<http::Response<Body>>> {
        let exchange = fault::exchange(self.clone(), request);
        Box::pin(async {
            Ok(exchange.await?.map(|pieces| Box::pin(pieces.into_async_read()) as Body))
        })
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        self.timer(duration)
    }

    fn now(&self) -> Duration {
        lock(&self.0.service).clock.now
    }
}

impl Default for Mock {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Mock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mock").finish_non_exhaustive()
    }
}

struct Parker {
    woken: AtomicBool,
    thread: Thread,
}

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        self.woken.store(true, SeqCst);
        self.thread.unpark();
    }
}
