//! What happens in a turn.

use std::{fmt, ops::Deref, sync::Arc};

use crate::{Error, Outcome, pb};

/// One thing that happened in a turn.
///
/// In this crate requests are plain records. The async client puts handles in their place, with
/// which to reply. Records are boxed, as moving a large event costs more than an allocation.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Event<A = Box<Authored<pb::ApprovalRequest>>, Q = Box<Authored<pb::Question>>> {
    /// The prompt passed the hooks and was recorded.
    Accepted,
    /// Words from the model. Show those for which [`is_new_answer`](pb::Text::is_new_answer).
    Text(Box<Authored<pb::Text>>),
    /// The agent uses a tool. A partial call comes again in full.
    ToolCall(Box<Authored<pb::ToolCall>>),
    /// A tool returned.
    ToolResult(Box<Authored<pb::ToolResult>>),
    /// The agent waits for leave to act. Other events keep coming meanwhile.
    Approval(A),
    /// The agent waits for an answer. Other events keep coming meanwhile.
    Question(Q),
    /// The request with this id needs no reply any more: take its prompt away.
    Withdrawn(String),
    /// The agent's whole to-do list.
    Tasks(Box<Authored<pb::Tasks>>),
    /// A remark from the service.
    Notice(Box<Authored<pb::Notice>>),
    /// Progress in a workflow.
    FlowStep(Box<Authored<pb::FlowStep>>),
    /// A hint that `/reflect` is worth running.
    ReflectDue(Box<Authored<pb::ReflectDue>>),
    /// The model produced a file.
    ModelFile(Box<Authored<pb::ModelFile>>),
    /// The sources of the answer just given.
    Citations(Box<Authored<pb::Citations>>),
    /// What the service made of a steering message.
    Steered(Box<Steered>),
    /// The turn succeeded. Nothing follows. A turn that fails ends in an [`Error`] instead, which
    /// has the [`outcome`](Error::outcome) so far.
    Finished(Box<Outcome>),
    /// An event of a kind that this version does not know, or an empty one.
    Unknown,
}

/// A record with the name of the agent that it comes from. It dereferences to the record.
#[derive(Debug, Clone, PartialEq)]
pub struct Authored<T> {
    pub(crate) author: Arc<str>,
    pub(crate) record: T,
}

/// The service's response to a steering message.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Steered {
    /// The message.
    pub text: String,
    /// What became of it.
    pub status: SteerStatus,
}

/// What became of a steering message.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum SteerStatus {
    /// The agent will read it with its next tool result, or it will be [`Outcome::leftover`].
    Queued,
    /// The turn was ending. It will be in [`Outcome::leftover`].
    TooLate,
    /// It was turned down, as by a hook, and is in no list of the [`Outcome`].
    Refused(Error),
    /// The call failed, perhaps after the service took the message, so it is not sent again. It
    /// will be in [`Outcome::leftover`] or [`Outcome::unconfirmed`].
    Unconfirmed(Error),
}

impl<A, Q> Event<A, Q> {
    /// Replaces the request in an approval or a question, and keeps any other event.
    #[inline]
    pub fn map_request<B, R>(
        self,
        approval: impl FnOnce(A) -> B,
        question: impl FnOnce(Q) -> R,
    ) -> Event<B, R> {
        match self {
            Self::Approval(request) => Event::Approval(approval(request)),
            Self::Question(request) => Event::Question(question(request)),
            Self::Accepted => Event::Accepted,
            Self::Text(text) => Event::Text(text),
            Self::ToolCall(call) => Event::ToolCall(call),
            Self::ToolResult(result) => Event::ToolResult(result),
            Self::Withdrawn(id) => Event::Withdrawn(id),
            Self::Tasks(tasks) => Event::Tasks(tasks),
            Self::Notice(notice) => Event::Notice(notice),
            Self::FlowStep(step) => Event::FlowStep(step),
            Self::ReflectDue(hint) => Event::ReflectDue(hint),
            Self::ModelFile(file) => Event::ModelFile(file),
            Self::Citations(citations) => Event::Citations(citations),
            Self::Steered(steered) => Event::Steered(steered),
            Self::Finished(outcome) => Event::Finished(outcome),
            Self::Unknown => Event::Unknown,
        }
    }
}

impl<T> Authored<T> {
    /// Attributes `record` to `author`.
    pub fn new(author: &str, record: T) -> Self {
        Self { author: author.into(), record }
    }

    /// The agent's name, or nothing for the service itself.
    pub fn author(&self) -> &str {
        &self.author
    }

    /// The record alone.
    pub fn into_inner(self) -> T {
        self.record
    }
}

impl<T> Deref for Authored<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.record
    }
}

/// The text as it is. It may hold control characters: escape them before a terminal gets them.
impl fmt::Display for Authored<pb::Text> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl pb::Text {
    /// Whether this is answer text that no earlier event held. Showing just these shows the
    /// answer exactly once, whether or not the model streams.
    #[inline]
    pub fn is_new_answer(&self) -> bool {
        !self.thought && !self.repeat
    }
}

impl pb::ApprovalRequest {
    /// Whether a rule or the automatic reviewer has reserved this decision for a person, so that
    /// no program should allow it.
    pub fn needs_person(&self) -> bool {
        self.must_ask || !self.reviewer_denied.is_empty()
    }
}
