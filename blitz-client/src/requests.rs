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
pub struct Approval {
    request: Box<Authored<pb::ApprovalRequest>>,
    responder: Box<Responder>,
}

/// The agent waits for an answer. Dropping this gives it an empty one.
///
/// It dereferences to the [question](pb::Question), and otherwise behaves like an [`Approval`].
#[derive(Debug)]
pub struct Question {
    question: Box<Authored<pb::Question>>,
    responder: Box<Responder>,
}

impl Approval {
    pub(crate) fn new(request: Box<Authored<pb::ApprovalRequest>>, commands: &Commands) -> Self {
        Self { responder: Responder::new(&request.request_id, commands), request }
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
        self.responder.reply = Some(Reply::Decision(decision));
    }

    /// Gives no reply, so that another client can. The agent goes on waiting.
    pub fn leave_to_others(mut self) {
        self.responder.reply = None;
    }
}

impl Question {
    pub(crate) fn new(question: Box<Authored<pb::Question>>, commands: &Commands) -> Self {
        Self { responder: Responder::new(&question.request_id, commands), question }
    }

    /// Answers with an option or any other text. Several options go one to a line.
    pub fn answer(mut self, text: impl Into<String>) {
        self.responder.reply = Some(Reply::Text(text.into()));
    }

    /// Gives no reply, so that another client can. The agent goes on waiting.
    pub fn leave_to_others(mut self) {
        self.responder.reply = None;
    }
}

impl Deref for Approval {
    type Target = Authored<pb::ApprovalRequest>;

    fn deref(&self) -> &Self::Target {
        &self.request
    }
}

impl Deref for Question {
    type Target = Authored<pb::Question>;

    fn deref(&self) -> &Self::Target {
        &self.question
    }
}

/// Sends its reply when dropped, so that there is one way out and no way around it.
#[derive(Debug)]
struct Responder {
    request_id: String,
    reply: Option<Reply>,
    commands: Commands,
}

impl Responder {
    fn new(request_id: &str, commands: &Commands) -> Box<Self> {
        let (request_id, commands) = (request_id.to_owned(), commands.clone());
        Box::new(Self { request_id, reply: Some(Reply::Decline), commands })
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        if let Some(reply) = self.reply.take() {
            let request_id = std::mem::take(&mut self.request_id);
            // If the stream is gone, so is the need to reply.
            let _ = self.commands.unbounded_send(Command::Reply { request_id, reply });
        }
    }
}
