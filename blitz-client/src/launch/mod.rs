//! Starting `blitzd`. All of this blocks, so it runs on a thread of its own.

mod private;
mod process;
mod shared;

use futures_channel::oneshot;

pub use self::private::{PrivateOptions, PrivateService};
pub(crate) use self::shared::start_shared;
use crate::{Error, ErrorKind};

pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let (sender, receiver) = oneshot::channel();
    spawn_thread(move || drop(sender.send(work())))?;
    receiver.await.map_err(|_| failure("the thread that manages the service panicked".into()))?
}

fn spawn_thread(work: impl FnOnce() + Send + 'static) -> Result<(), Error> {
    let thread = std::thread::Builder::new().name("blitz-launch".into()).spawn(work);
    thread.map(drop).map_err(|cause| Error::io("cannot start a thread", cause))
}

fn failure(message: String) -> Error {
    Error::new(ErrorKind::Transport, message)
}
