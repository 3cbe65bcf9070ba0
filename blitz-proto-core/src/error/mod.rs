//! The one error type.

mod code;
mod reason;

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use http::HeaderMap;
use prost::Message;

pub use self::{code::Code, reason::Reason};
use crate::{Outcome, pb};

/// Why a call or a turn failed.
///
/// A refusal looks the same whether it came from a unary call, from the end of a stream or in a
/// turn's `finished` event. It displays as the service's own message.
#[derive(Debug, Clone, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Inner>);

/// The side or the rule that an [`Error`] comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The service said no, or the turn failed there. See [`Error::reason`].
    Refused,
    /// What arrived does not follow the protocol.
    Protocol,
    /// The service could not be reached or started, or the connection was lost.
    Transport,
    /// No answer came in time. The service may have acted all the same.
    Deadline,
    /// A message or a queue outgrew one of this client's limits.
    Limit,
    /// The caller cancelled.
    Cancelled,
    /// The caller's input cannot be sent.
    Invalid,
}

/// The metadata of the reasons that carry some.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReasonData<'a> {
    /// A hook vetoed a prompt or a steering message.
    PromptBlocked {
        /// The hook's explanation.
        reason: &'a str,
    },
    /// There is no such agent.
    UnknownAgent {
        /// The name that was asked for.
        name: &'a str,
    },
    /// There is no such setting.
    UnknownSetting {
        /// The key that was asked for.
        key: &'a str,
    },
    /// A file changed since it was read.
    FileChanged {
        /// The file.
        path: &'a str,
        /// The version to name in order to overwrite it.
        current_version: &'a str,
    },
}

/// A Protobuf message attached to an error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Detail {
    /// Its full name, such as `blitz.v1.ErrorInfo`.
    pub type_name: String,
    /// Its encoding.
    pub value: Bytes,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
struct Inner {
    kind: ErrorKind,
    code: Code,
    message: String,
    reason: Option<Reason>,
    metadata: BTreeMap<String, String>,
    details: Vec<Detail>,
    headers: HeaderMap,
    trailers: HeaderMap,
    outcome: Option<Outcome>,
    cause: Option<Arc<std::io::Error>>,
}

impl Error {
    /// An error with no reason, for transports and front ends to report.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let code = match kind {
            ErrorKind::Refused => Code::Unknown,
            ErrorKind::Protocol => Code::Internal,
            ErrorKind::Transport => Code::Unavailable,
            ErrorKind::Deadline => Code::DeadlineExceeded,
            ErrorKind::Limit => Code::ResourceExhausted,
            ErrorKind::Cancelled => Code::Canceled,
            ErrorKind::Invalid => Code::InvalidArgument,
        };
        Self(Box::new(Inner {
            kind,
            code,
            message: message.into(),
            reason: None,
            metadata: BTreeMap::new(),
            details: Vec::new(),
            headers: HeaderMap::new(),
            trailers: HeaderMap::new(),
            outcome: None,
            cause: None,
        }))
    }

    /// Where the error comes from.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The Connect code.
    pub fn code(&self) -> Code {
        self.0.code
    }

    /// The service's reason, if it gave one.
    pub fn reason(&self) -> Option<&Reason> {
        self.0.reason.as_ref()
    }

    /// Whether the service gave this reason.
    pub fn is(&self, reason: Reason) -> bool {
        self.reason() == Some(&reason)
    }

    /// The text that this error displays.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Everything that the service attached to its reason.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.0.metadata
    }

    /// The metadata by name, for the reasons that are known to carry some.
    pub fn data(&self) -> Option<ReasonData<'_>> {
        let get = |key| self.0.metadata.get(key).map_or("", String::as_str);
        Some(match self.reason()? {
            Reason::PromptBlocked => ReasonData::PromptBlocked { reason: get("reason") },
            Reason::UnknownAgent => ReasonData::UnknownAgent { name: get("name") },
            Reason::UnknownSetting => ReasonData::UnknownSetting { key: get("key") },
            Reason::FileChanged => ReasonData::FileChanged {
                path: get("path"),
                current_version: get("current_version"),
            },
            _ => return None,
        })
    }

    /// The Connect error's details in order, familiar or not.
    pub fn details(&self) -> &[Detail] {
        &self.0.details
    }

    /// The headers of a response that held a Connect error.
    pub fn headers(&self) -> &HeaderMap {
        &self.0.headers
    }

    /// The trailers of a response that held a Connect error.
    pub fn trailers(&self) -> &HeaderMap {
        &self.0.trailers
    }

    /// What a turn produced before it failed. Every error that ends a turn has this.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.0.outcome.as_ref()
    }

    /// Changes what a turn produced, as a driver does to hand back a late steering message.
    pub fn outcome_mut(&mut self) -> Option<&mut Outcome> {
        self.0.outcome.as_mut()
    }

    /// The operating system's error behind a failed transport.
    pub fn io_error(&self) -> Option<&std::io::Error> {
        self.0.cause.as_deref()
    }

    /// A failed transport, described as `context: cause`. If the transport wrapped an `Error` in
    /// `cause`, that is returned unchanged.
    pub fn io(context: &str, cause: std::io::Error) -> Self {
        cause.downcast().unwrap_or_else(|cause| {
            let mut error = Self::new(ErrorKind::Transport, format!("{context}: {cause}"));
            error.0.cause = Some(Arc::new(cause));
            error
        })
    }

    pub(crate) fn protocol(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Protocol, message)
    }

    pub(crate) fn limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn refusal(code: Code, message: String, details: Vec<Detail>) -> Self {
        let ours = details.iter().filter(|detail| detail.type_name == "blitz.v1.ErrorInfo");
        let info = ours.filter_map(|detail| pb::ErrorInfo::decode(&*detail.value).ok()).next();
        let mut info = info.unwrap_or_default();
        if !message.is_empty() {
            info.message = message;
        } else if info.message.is_empty() && info.reason.is_empty() {
            info.message = code.name().to_owned();
        }
        let mut error = Self::from(info).with_code(code);
        error.0.details = details;
        error
    }

    pub(crate) fn with_code(mut self, code: Code) -> Self {
        self.0.code = code;
        self
    }

    pub(crate) fn with_response(mut self, headers: HeaderMap, trailers: HeaderMap) -> Self {
        (self.0.headers, self.0.trailers) = (headers, trailers);
        self
    }

    pub(crate) fn with_outcome(mut self, outcome: Outcome) -> Self {
        self.0.outcome = Some(outcome);
        self
    }

    /// Whether it is unknown if the service acted on the request.
    pub(crate) fn is_inconclusive(&self) -> bool {
        matches!(self.kind(), ErrorKind::Transport | ErrorKind::Deadline | ErrorKind::Protocol)
    }
}

/// For the responses and records that carry an error inside them.
impl From<pb::ErrorInfo> for Error {
    fn from(info: pb::ErrorInfo) -> Self {
        let reason = (!info.reason.is_empty()).then(|| Reason::from_name(&info.reason));
        let text = [info.message, info.reason].into_iter().find(|text| !text.is_empty());
        let text = text.unwrap_or_else(|| "the service reported a failure without a cause".into());
        let mut error = Self::new(ErrorKind::Refused, text);
        error.0.code = reason.as_ref().map_or(Code::Unknown, Reason::code);
        (error.0.reason, error.0.metadata) = (reason, info.metadata);
        error
    }
}
