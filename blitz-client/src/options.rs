//! What can be set on a client.

use std::{fmt, sync::Arc};

use crate::{Warning, connect::Config};

/// Limits, deadlines, headers and the destination of warnings.
///
/// ```
/// let mut options = blitz_client::Options::default().on_warning(|w| eprintln!("{w}"));
/// options.calls.limits.receive = 8 << 20;
/// options.calls.add_header("Blitz-Client", "my-editor/1.0")?;
/// # Ok::<(), blitz_client::Error>(())
/// ```
#[derive(Clone)]
pub struct Options {
    /// Settings for every call.
    pub calls: Config,
    pub(crate) warn: Arc<dyn Fn(Warning) + Send + Sync>,
}

impl Options {
    /// Reports to `warn` the failures that no `Result` carries: a listing that came back empty, or
    /// an answer that has to be sent again. By default they are `tracing` warnings.
    #[must_use]
    pub fn on_warning(self, warn: impl Fn(Warning) + Send + Sync + 'static) -> Self {
        Self { warn: Arc::new(warn), ..self }
    }
}

impl Default for Options {
    fn default() -> Self {
        // The service's message is quoted, so that it cannot forge a line of the log.
        let warn = |Warning { failed_to, error }| {
            tracing::warn!(code = error.code().name(), cause = ?error.message(), "could not {failed_to}");
        };
        Self { calls: Config::default(), warn: Arc::new(warn) }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("calls", &self.calls).finish_non_exhaustive()
    }
}
