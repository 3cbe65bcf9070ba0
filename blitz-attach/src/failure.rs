//! How the program fails.

use std::{io, process::ExitCode};

use blitz_transport_tokio::{Error, ErrorKind, Reason};

use crate::{console, escape};

pub(crate) const FAILED: u8 = 1;
const USAGE: u8 = 2;
pub(crate) const LIMITED: u8 = 3;
const BLOCKED: u8 = 4;
pub(crate) const INTERRUPTED: u8 = 130;

pub(crate) struct Failure {
    pub(crate) code: u8,
    /// Empty if there is nobody to tell.
    pub(crate) message: String,
}

impl Failure {
    pub(crate) fn new(code: u8, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(USAGE, message)
    }

    pub(crate) fn line(&self) -> String {
        format!("{} {}", console::paint(console::RED, "error:"), escape::prose(&self.message))
    }

    pub(crate) fn report(self) -> ExitCode {
        if !self.message.is_empty() {
            console::to_stderr(&(self.line() + "\n"));
        }
        ExitCode::from(self.code)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match (error.kind(), error.reason()) {
            (_, Some(Reason::MaxTurns | Reason::CostLimit | Reason::TimeLimit)) => LIMITED,
            (_, Some(Reason::PromptBlocked)) => BLOCKED,
            (_, Some(Reason::WorkspaceBusy | Reason::InvalidWorkspace)) => USAGE,
            (ErrorKind::Cancelled, _) => INTERRUPTED,
            _ => FAILED,
        };
        Self::new(code, error.message())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            // The reader has had enough, as `head` does.
            io::ErrorKind::BrokenPipe => Self::new(FAILED, ""),
            _ => Self::new(FAILED, format!("cannot use the terminal or the output: {error}")),
        }
    }
}
