//! The approvals and questions that are waiting, and the delivery of their replies.

use std::{collections::VecDeque, fmt, mem, time::Duration};

use crate::{
    Action, CallId, Error, ErrorKind, Reason,
    connect::Request,
    machine::{Actions, backoff},
    pb,
};

/// The most requests that may wait at once.
const MAX_WAITING: usize = 1024;
/// The most that the waiting requests may hold together, as front ends keep them all.
const MAX_WAITING_BYTES: usize = 128 << 20;
/// The service's ids have 24 characters.
const MAX_ID_LEN: usize = 256;
/// How many settled ids are remembered, so that a replayed request is not asked again.
const REMEMBERED: usize = 4096;

/// The reply to an approval request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Refuse.
    Deny,
    /// Allow it this time.
    Once,
    /// Allow it, and its like until the service exits.
    Session,
    /// Allow it, and its like from now on.
    Always,
}

/// An unspecified decision, which is also what an unknown number reads as, denies.
impl From<pb::Decision> for Decision {
    fn from(decision: pb::Decision) -> Self {
        match decision {
            pb::Decision::Once => Self::Once,
            pb::Decision::Session => Self::Session,
            pb::Decision::Always => Self::Always,
            pb::Decision::Deny | pb::Decision::Unspecified => Self::Deny,
        }
    }
}

/// The reply to an approval request or a question.
#[derive(Clone, PartialEq, Eq)]
pub enum Reply {
    /// For an approval request.
    Decision(Decision),
    /// For a question. `Debug` hides it, as it may be a secret.
    Text(String),
    /// For either: a denial, or an empty answer.
    Decline,
}

impl Reply {
    /// The call that gives this reply to an approval request. Text denies.
    pub fn to_approve(&self, workspace: &str, request_id: &str) -> pb::ApproveRequest {
        let decision = match self {
            Self::Decision(Decision::Once) => pb::Decision::Once,
            Self::Decision(Decision::Session) => pb::Decision::Session,
            Self::Decision(Decision::Always) => pb::Decision::Always,
            Self::Decision(Decision::Deny) | Self::Text(_) | Self::Decline => pb::Decision::Deny,
        };
        let (workspace, request_id) = (workspace.to_owned(), request_id.to_owned());
        pb::ApproveRequest { workspace, request_id, decision: decision.into() }
    }

    /// The call that gives this reply to a question. A decision gives an empty answer.
    pub fn to_answer(&self, workspace: &str, request_id: &str) -> pb::AnswerRequest {
        let answer = if let Self::Text(text) = self { text.clone() } else { String::new() };
        pb::AnswerRequest { workspace: workspace.into(), request_id: request_id.into(), answer }
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decision(decision) => decision.fmt(f),
            Self::Text(_) => f.write_str("Text(..)"),
            Self::Decline => f.write_str("Decline"),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Kind {
    Approval,
    Question,
}

#[derive(Debug)]
pub(crate) struct Answers {
    workspace: String,
    waiting: Vec<Waiting>,
    settled: VecDeque<String>,
}

#[derive(Debug)]
struct Waiting {
    id: String,
    kind: Kind,
    size: usize,
    /// `None` until the user has replied.
    delivery: Option<Delivery>,
}

#[derive(Debug)]
struct Delivery {
    reply: Reply,
    failures: u32,
    attempt: Attempt,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Attempt {
    InFlight(CallId),
    DueAt(Duration),
}

impl Answers {
    pub(crate) fn new(workspace: &str) -> Self {
        Self { workspace: workspace.to_owned(), waiting: Vec::new(), settled: VecDeque::new() }
    }

    /// Notes a request of `size` bytes, and tells whether it is new.
    pub(crate) fn open(&mut self, id: &str, kind: Kind, size: usize) -> Result<bool, Error> {
        if id.is_empty() || id.len() > MAX_ID_LEN {
            return Err(Error::protocol("the service sent a request without a usable id"));
        }
        if self.position(id).is_some() || self.settled.iter().any(|settled| settled == id) {
            return Ok(false);
        }
        let held: usize = self.waiting.iter().map(|waiting| waiting.size).sum();
        if self.waiting.len() == MAX_WAITING || held + size > MAX_WAITING_BYTES {
            return Err(Error::limit(format!(
                "the waiting requests exceed the limit of {MAX_WAITING} requests or \
                 {MAX_WAITING_BYTES} bytes"
            )));
        }
        self.waiting.push(Waiting { id: id.to_owned(), kind, size, delivery: None });
        Ok(true)
    }

    pub(crate) fn reply(&mut self, id: &str, reply: Reply, actions: &mut Actions) {
        let unanswered = self.waiting.iter_mut().find(|w| w.id == id && w.delivery.is_none());
        let Some(waiting) = unanswered else { return };
        let call = actions.call(waiting.kind.request(&reply, &self.workspace, id));
        waiting.delivery = Some(Delivery { reply, failures: 0, attempt: Attempt::InFlight(call) });
    }

    pub(crate) fn handle_reply(
        &mut self,
        call: CallId,
        result: Result<(), Error>,
        now: Duration,
        actions: &mut Actions,
    ) {
        let mut deliveries = self.waiting.iter_mut().enumerate();
        let Some((index, delivery)) = deliveries.find_map(|(index, waiting)| {
            let delivery = waiting.delivery.as_mut()?;
            (delivery.attempt == Attempt::InFlight(call)).then_some((index, delivery))
        }) else {
            return;
        };
        match result {
            Ok(()) => {}
            // An earlier attempt got through, and only its response was lost.
            Err(error) if delivery.failures > 0 && error.is(Reason::UnknownRequest) => {}
            Err(error) if error.kind() == ErrorKind::Refused => {
                actions.warn("send an answer", error)
            }
            Err(error) => {
                // An answer that is too large will never fit, and the agent must not wait for it.
                if error.kind() == ErrorKind::Limit && matches!(delivery.reply, Reply::Text(_)) {
                    delivery.reply = Reply::Decline;
                }
                if delivery.failures == 0 {
                    actions.warn("send an answer, and will try again", error);
                }
                delivery.failures = delivery.failures.saturating_add(1);
                delivery.attempt = Attempt::DueAt(now + backoff(delivery.failures));
                return;
            }
        }
        self.settle(index);
    }

    #[inline]
    pub(crate) fn poll_timeout(&self) -> Option<Duration> {
        let due = |attempt| if let Attempt::DueAt(time) = attempt { Some(time) } else { None };
        self.attempts().filter_map(due).min()
    }

    /// Sends again what is due. An id can be used only once, so this cannot decide twice.
    pub(crate) fn handle_timeout(&mut self, now: Duration, actions: &mut Actions) {
        for Waiting { id, kind, delivery, .. } in &mut self.waiting {
            if let Some(delivery) = delivery
                && matches!(delivery.attempt, Attempt::DueAt(time) if time <= now)
            {
                let request = kind.request(&delivery.reply, &self.workspace, id);
                delivery.attempt = Attempt::InFlight(actions.call(request));
            }
        }
    }

    pub(crate) fn has_calls_in_flight(&self) -> bool {
        self.attempts().any(|attempt| matches!(attempt, Attempt::InFlight(_)))
    }

    /// Forgets a request that waits no longer, and tells whether the user had yet to reply.
    pub(crate) fn withdraw(&mut self, id: &str) -> bool {
        self.position(id).is_some_and(|index| self.settle(index))
    }

    /// Forgets the requests that the user has yet to reply to, and gives their ids.
    pub(crate) fn withdraw_unanswered(&mut self) -> Vec<String> {
        self.waiting.extract_if(.., |w| w.delivery.is_none()).map(|waiting| waiting.id).collect()
    }

    /// Gives up on every reply, taking back those that the driver has not seen.
    pub(crate) fn abandon_deliveries(&mut self, actions: &mut Actions) {
        for delivery in mem::take(&mut self.waiting).into_iter().filter_map(|w| w.delivery) {
            actions.retract(|action| {
                matches!(action, Action::Call(id, _) if delivery.attempt == Attempt::InFlight(*id))
            });
        }
    }

    fn attempts(&self) -> impl Iterator<Item = Attempt> {
        self.waiting.iter().filter_map(|waiting| Some(waiting.delivery.as_ref()?.attempt))
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.waiting.iter().position(|waiting| waiting.id == id)
    }

    fn settle(&mut self, index: usize) -> bool {
        let Waiting { id, delivery, .. } = self.waiting.remove(index);
        if self.settled.len() == REMEMBERED {
            self.settled.pop_front();
        }
        self.settled.push_back(id);
        delivery.is_none()
    }
}

impl Kind {
    /// The service does not check that a reply suits its request, so the kind picks the call.
    fn request(self, reply: &Reply, workspace: &str, id: &str) -> Request {
        match self {
            Self::Approval => Request::new(&reply.to_approve(workspace, id)),
            Self::Question => Request::new(&reply.to_answer(workspace, id)),
        }
    }
}
