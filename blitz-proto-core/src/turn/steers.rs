//! Steering messages, from being typed to being accounted for.
//!
//! The service records a message even as it refuses it as too late, so none is ever sent twice.
//! They go one at a time, which keeps their order.

use std::{collections::VecDeque, mem};

use crate::{
    CallId, Error, Outcome, Reason, SteerStatus, Steered, connect::Request, machine::Actions, pb,
};

#[derive(Debug, Default)]
pub(super) struct Steers {
    /// A request that lacks only its text. `None` if the turn takes no messages.
    template: Option<pb::SteerRequest>,
    open: bool,
    held: VecDeque<String>,
    in_flight: Option<(CallId, String)>,
    queued: Vec<String>,
    too_late: Vec<String>,
    unconfirmed: Vec<String>,
}

impl Steers {
    pub(super) fn new(template: Option<pb::SteerRequest>, held: Vec<String>) -> Self {
        Self { template, held: held.into(), ..Self::default() }
    }

    pub(super) fn push(&mut self, text: String, actions: &mut Actions) {
        self.held.push_back(text);
        self.send_next(actions);
    }

    /// The turn was accepted.
    pub(super) fn open(&mut self, actions: &mut Actions) {
        self.open = true;
        self.send_next(actions);
    }

    /// The turn is ending: whatever is held stays unsent.
    pub(super) fn close(&mut self) {
        self.template = None;
    }

    pub(super) fn in_flight(&self) -> Option<CallId> {
        self.in_flight.as_ref().map(|(call, _)| *call)
    }

    /// Takes the reply to the call that is [`in_flight`](Self::in_flight).
    pub(super) fn handle_reply(
        &mut self,
        result: Result<(), Error>,
        actions: &mut Actions,
    ) -> Option<Steered> {
        let (_, text) = self.in_flight.take()?;
        let (list, status) = match result {
            Ok(()) => (Some(&mut self.queued), SteerStatus::Queued),
            Err(error) if error.is(Reason::SteerTooLate) => {
                (Some(&mut self.too_late), SteerStatus::TooLate)
            }
            Err(error) if error.is_inconclusive() => {
                (Some(&mut self.unconfirmed), SteerStatus::Unconfirmed(error))
            }
            Err(error) => (None, SteerStatus::Refused(error)),
        };
        if let Some(list) = list {
            list.push(text.clone());
        }
        self.send_next(actions);
        Some(Steered { text, status })
    }

    /// Files every message in `outcome`. Unless the service `finished` the turn, it has not said
    /// which of the queued ones were read.
    pub(super) fn account(&mut self, outcome: &mut Outcome, finished: bool) {
        let mut this = mem::take(self);
        this.unconfirmed.extend(this.in_flight.map(|(_, text)| text));
        // A leftover that no confirmed message explains settles an unconfirmed one.
        for leftover in &outcome.leftover {
            for list in [&mut this.queued, &mut this.unconfirmed] {
                if let Some(index) = list.iter().position(|text| text == leftover) {
                    list.remove(index);
                    break;
                }
            }
        }
        if !finished {
            outcome.unconfirmed = this.queued;
        }
        outcome.unconfirmed.extend(this.unconfirmed);
        outcome.leftover.extend(this.too_late);
        outcome.unsent = this.held.into();
    }

    fn send_next(&mut self, actions: &mut Actions) {
        if self.open
            && self.in_flight.is_none()
            && let Some(template) = &self.template
            && let Some(text) = self.held.pop_front()
        {
            let request = pb::SteerRequest { text: text.clone(), ..template.clone() };
            self.in_flight = Some((actions.call(Request::new(&request)), text));
        }
    }
}
