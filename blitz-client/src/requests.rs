//! Approval requests and questions, each of which takes exactly one reply.

use std::ops::Deref;

use blitz_proto_core::Command;

use crate::{Authored, Decision, Reply, driver::Commands, pb};

/// The agent waits for leave to act. **Dropping this denies it.**
///
/// It dereferences to the [request](pb::ApprovalRequest), and can be kept or sent to another
/// thread while a person decides. The reply goes out when its stream is next polled. After the
/// request is withdrawn, a reply does nothing.
#[derive(Debug)]
pub struct Approval(Box<Pending<pb::ApprovalRequest>>);

/// The agent waits for an answer. Dropping this gives it an empty one.
///
/// It dereferences to the [question](pb::Question), and otherwise behaves like an [`Approval`].
#[derive(Debug)]
pub struct Question(Box<Pending<pb::Question>>);

impl Approval {
    pub(crate) fn new(request: Box<Authored<pb::ApprovalRequest>>, commands: &Commands) -> Self {
        Self(Pending::new(request.request_id.clone(), request, commands))
    }

    /// Allows it this time.
    pub fn allow_once(self) {
        self.decide(Decision::Once);
    }

    /// Refuses it.
    pub fn deny(self) {
        self.decide(Decision::Deny);
    }

    /// Gives any decision.
    pub fn decide(mut self, decision: Decision) {
        self.0.reply = Some(Reply::Decision(decision));
    }

    /// Gives no reply, so that another client can. The agent goes on waiting.
    pub fn leave_to_others(mut self) {
        self.0.reply = None;
    }
}

impl Question {
    pub(crate) fn new(question: Box<Authored<pb::Question>>, commands: &Commands) -> Self {
        Self(Pending::new(question.request_id.clone(), question, commands))
    }

    /// Answers with an option or any other text. Several options go one to a line.
    pub fn answer(mut self, text: impl Into<String>) {
        self.0.reply = Some(Reply::Text(text.into()));
    }

    /// Gives no reply, so that another client can. The agent goes on waiting.
    pub fn leave_to_others(mut self) {
        self.0.reply = None;
    }
}

impl Deref for Approval {
    type Target = Authored<pb::ApprovalRequest>;

    fn deref(&self) -> &Self::Target {
        &self.0.request
    }
}

impl Deref for Question {
    type Target = Authored<pb::Question>;

    fn deref(&self) -> &Self::Target {
        &self.0.request
    }
}

/// Sends its reply when dropped, so that there is one way out and no way around it.
#[derive(Debug)]
struct Pending<R> {
    request_id: String,
    request: Box<Authored<R>>,
    reply: Option<Reply>,
    commands: Commands,
}

impl<R> Pending<R> {
    fn new(request_id: String, request: Box<Authored<R>>, commands: &Commands) -> Box<Self> {
        Box::new(Self {
            request_id,
            request,
            reply: Some(Reply::Decline),
            commands: commands.clone(),
        })
    }
}

impl<R> Drop for Pending<R> {
    fn drop(&mut self) {
        if let Some(reply) = self.reply.take() {
            let request_id = std::mem::take(&mut self.request_id);
            // If the stream is gone, so is the need to reply.
            let _ = self.commands.unbounded_send(Command::Reply { request_id, reply });
        }
    }
}
