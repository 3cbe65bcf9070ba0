//! The turn's transitions.

use std::{collections::VecDeque, mem, time::Duration};

use bytes::Bytes;

use super::{
    resume::Resume,
    steers::Steers,
    stop::{Stop, Verdict},
};
use crate::{
    Action, Authored, CallId, Command, Error, ErrorKind, Event, Machine, Outcome, Reason, Turn,
    answers::{Answers, Kind},
    connect::Request,
    event_decoder::EventDecoder,
    machine::Actions,
    pb,
};

/// How much of the answer is kept in case the service never says what it was.
const MAX_SALVAGED_OUTPUT: usize = 1 << 20;

/// Runs one turn: its events, the replies to its requests, its steering and its end.
///
/// ```text
///            cancel, if resumable              stopped
///   Running ─────────────────────► Stopping ────────────┐
///    │ ▲ │                                              ▼
///    └─┘ └────────────────────────────────────────► Settling ──────────────► Done
///   rejoin    finished, failed or cancelled                no steer in flight
/// ```
///
/// The last event is either [`Event::Finished`] or an error that has an
/// [`outcome`](Error::outcome). Before it, each request without a reply is
/// [withdrawn](Event::Withdrawn).
#[derive(Debug)]
pub struct TurnMachine {
    phase: Phase,
    actions: Actions,
    events: VecDeque<Result<Event, Error>>,
    decoder: EventDecoder,
    answers: Answers,
    steers: Steers,
    resume: Option<Resume>,
    /// The call that stops the agent, where hanging up does not.
    stop_request: Option<Request>,
    /// What a follow-up inherits. Cancelling takes it away.
    terms: Option<pb::Turn>,
    salvaged_output: String,
}

#[derive(Debug)]
enum Phase {
    Running,
    Stopping(Stop),
    /// The result is known, and waits for the reply to a steering message.
    Settling(Box<Ending>),
    Done,
}

#[derive(Debug)]
struct Ending {
    /// From the `finished` event, if one came.
    reported: Option<Outcome>,
    error: Option<Error>,
}

impl TurnMachine {
    /// Starts a turn in a session. `workspace` is an absolute path.
    pub fn new(workspace: &str, session_id: &str, turn: Turn) -> Self {
        Self::resumable(workspace, session_id, turn, "")
    }

    /// Starts a turn that survives a lost connection for a minute, and rejoins it.
    ///
    /// `turn_id` is up to 64 letters, digits, `_` and `-`. It must be unique, or this joins
    /// another turn. An empty one makes an ordinary turn.
    pub fn resumable(workspace: &str, session_id: &str, turn: Turn, turn_id: &str) -> Self {
        let terms = turn.terms();
        let Turn { wire, steers } = turn;
        let (session_id, turn_id) = (session_id.to_owned(), turn_id.to_owned());
        // An aside would record each message and then refuse it.
        let template = (!wire.aside).then(|| pb::SteerRequest {
            workspace: workspace.into(),
            session_id: session_id.clone(),
            text: String::new(),
        });
        let request = pb::RunTurnRequest {
            workspace: workspace.into(),
            session_id,
            turn: Some(wire),
            turn_id: turn_id.clone(),
            after_seq: 0,
        };
        let mut machine = Self::following(workspace, Request::new(&request));
        machine.steers = Steers::new(template, steers);
        machine.terms = Some(terms);
        if !turn_id.is_empty() {
            let stop = pb::StopTurnRequest { workspace: workspace.into(), turn_id };
            machine.stop_request = Some(Request::new(&stop).while_exiting());
            machine.resume = Some(Resume::new(request));
        }
        machine
    }

    /// Follows a background run from its first event. Cancelling stops the run, and hanging up
    /// does not. It cannot be steered.
    pub fn watch_background(workspace: &str, run_id: &str) -> Self {
        let watch = pb::WatchBackgroundRequest { id: run_id.into(), follow: true };
        let stop = Request::new(&pb::StopBackgroundRequest { id: run_id.into() }).while_exiting();
        Self { stop_request: Some(stop), ..Self::following(workspace, Request::new(&watch)) }
    }

    fn following(workspace: &str, stream: Request) -> Self {
        Self {
            phase: Phase::Running,
            actions: Actions::starting_with(Action::Open(stream)),
            events: VecDeque::new(),
            decoder: EventDecoder::default(),
            answers: Answers::new(workspace),
            steers: Steers::default(),
            resume: None,
            stop_request: None,
            terms: None,
            salvaged_output: String::new(),
        }
    }

    #[inline]
    fn deliver_text(&mut self, text: Box<Authored<pb::Text>>) {
        if self.salvaged_output.len() < MAX_SALVAGED_OUTPUT && text.is_new_answer() {
            self.salvaged_output += &text.text;
        }
        self.events.push_back(Ok(Event::Text(text)));
    }

    fn read(&mut self, message: &[u8]) -> Result<(), Error> {
        let (seq, event) = self.decoder.decode(message)?;
        if !self.is_new(seq) {
            return Ok(());
        }
        let event = match event {
            Ok(Event::Finished(outcome)) => {
                self.end(Some(*outcome), None);
                return Ok(());
            }
            Err(mut error) => {
                let outcome = error.outcome_mut().map(mem::take);
                // The service has no reason of its own for a turn that was told to stop.
                if matches!(self.phase, Phase::Stopping(_)) && error.is(Reason::Internal) {
                    error = cancelled();
                }
                self.end(outcome, Some(error));
                return Ok(());
            }
            Ok(Event::Text(text)) => {
                self.deliver_text(text);
                return Ok(());
            }
            Ok(event) => event,
        };
        let deliver = match &event {
            Event::Accepted => {
                self.steers.open(&mut self.actions);
                true
            }
            Event::Approval(request) => self.admit(&request.request_id, Kind::Approval, message)?,
            Event::Question(request) => self.admit(&request.request_id, Kind::Question, message)?,
            _ => true,
        };
        if deliver {
            self.events.push_back(Ok(event));
        }
        Ok(())
    }

    #[inline]
    fn is_new(&mut self, seq: u64) -> bool {
        match &mut self.resume {
            Some(resume) if seq > 0 => resume.advance(seq),
            // This service has ignored the turn's id.
            Some(_) => {
                (self.resume, self.stop_request) = (None, None);
                true
            }
            None => true,
        }
    }

    /// Whether to put a request to the user.
    fn admit(&mut self, id: &str, kind: Kind, message: &[u8]) -> Result<bool, Error> {
        Ok(matches!(self.phase, Phase::Running) && self.answers.open(id, kind, message.len())?)
    }

    fn cancel(&mut self) {
        self.terms = None;
        match self.phase {
            Phase::Running => {
                let unopened = self.actions.retract(|action| matches!(action, Action::Open(_)));
                let resume = self.resume.take();
                let never_started = unopened && resume.as_ref().is_some_and(Resume::is_fresh);
                if let Some(request) = self.stop_request.take().filter(|_| !never_started) {
                    self.stop_interacting();
                    let connected = !unopened && resume.is_none_or(|r| r.poll_timeout().is_none());
                    self.phase =
                        Phase::Stopping(Stop::start(request, connected, &mut self.actions));
                } else {
                    self.fail(cancelled());
                }
            }
            Phase::Settling(_) => self.settle(),
            Phase::Stopping(_) | Phase::Done => {}
        }
    }

    fn stopped(&mut self, verdict: Verdict) {
        match verdict {
            None => {}
            Some(Ok(())) => self.fail(cancelled()),
            Some(Err(error)) => self.fail(error),
        }
    }

    fn fail(&mut self, error: Error) {
        self.actions.push(Action::Close);
        self.end(None, Some(error));
    }

    fn end(&mut self, reported: Option<Outcome>, error: Option<Error>) {
        self.stop_interacting();
        self.resume = None;
        self.actions.retract(|action| matches!(action, Action::Open(_)));
        self.phase = Phase::Settling(Box::new(Ending { reported, error }));
        // Whoever cancelled will not wait for a steering message's hooks.
        if self.steers.in_flight().is_none() || self.terms.is_none() {
            self.settle();
        }
    }

    fn stop_interacting(&mut self) {
        self.steers.close();
        let withdrawn = self.answers.withdraw_unanswered();
        self.events.extend(withdrawn.into_iter().map(|id| Ok(Event::Withdrawn(id))));
        self.answers.abandon_deliveries(&mut self.actions);
    }

    /// Leaves `Settling`.
    fn settle(&mut self) {
        let Phase::Settling(ending) = mem::replace(&mut self.phase, Phase::Done) else { return };
        let finished = ending.reported.is_some();
        let output = mem::take(&mut self.salvaged_output);
        let mut outcome = ending.reported.unwrap_or(Outcome { output, ..Outcome::default() });
        outcome.terms = self.terms.take();
        self.steers.account(&mut outcome, finished);
        self.events.push_back(match ending.error {
            None => Ok(Event::Finished(outcome.into())),
            Some(error) => Err(error.with_outcome(outcome)),
        });
    }

    /// The outcome that is queued and has not been polled.
    fn unpolled_outcome(&mut self) -> Option<&mut Outcome> {
        match self.events.back_mut()? {
            Ok(Event::Finished(outcome)) => Some(outcome),
            Ok(_) => None,
            Err(error) => error.outcome_mut(),
        }
    }
}

impl Machine for TurnMachine {
    type Event = Event;

    #[inline]
    fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop()
    }

    #[inline]
    fn poll_event(&mut self) -> Option<Result<Event, Error>> {
        self.events.pop_front()
    }

    #[inline]
    fn poll_timeout(&self) -> Option<Duration> {
        if let Phase::Stopping(stop) = &self.phase {
            return stop.poll_timeout();
        }
        let rejoin = self.resume.as_ref().and_then(Resume::poll_timeout);
        self.answers.poll_timeout().into_iter().chain(rejoin).min()
    }

    #[inline]
    fn is_done(&self) -> bool {
        matches!(self.phase, Phase::Done) && self.events.is_empty()
    }

    #[inline]
    fn handle_message(&mut self, message: &[u8]) {
        if matches!(self.phase, Phase::Settling(_) | Phase::Done) {
            return;
        }
        if let Some((seq, text)) = self.decoder.plain_text(message) {
            if self.is_new(seq) {
                self.deliver_text(text);
            }
        } else if let Err(error) = self.read(message) {
            self.fail(error);
        }
    }

    fn handle_stream_end(&mut self, result: Result<(), Error>, now: Duration) {
        match &mut self.phase {
            Phase::Running => {
                let unfinished =
                    || Error::protocol("the stream ended, but the turn did not finish");
                let error = result.err().unwrap_or_else(unfinished);
                let rejoining = match &mut self.resume {
                    Some(resume) => resume.handle_break(error, now, &mut self.actions),
                    None => Err(error),
                };
                if let Err(error) = rejoining {
                    self.end(None, Some(error));
                }
            }
            Phase::Stopping(stop) => {
                let verdict = stop.handle_stream_end();
                self.stopped(verdict);
            }
            Phase::Settling(_) | Phase::Done => {}
        }
    }

    fn handle_reply(&mut self, call: CallId, result: Result<Bytes, Error>, now: Duration) {
        let result = result.map(drop);
        if self.steers.in_flight() == Some(call) {
            let steered = self.steers.handle_reply(result, &mut self.actions);
            self.events.extend(steered.map(|steered| Ok(Event::Steered(steered.into()))));
            if matches!(self.phase, Phase::Settling(_)) {
                self.settle();
            }
        } else if let Phase::Stopping(stop) = &mut self.phase
            && stop.is_asking(call)
        {
            let verdict = stop.handle_reply(result, now);
            self.stopped(verdict);
        } else {
            self.answers.handle_reply(call, result, now, &mut self.actions);
        }
    }

    fn handle_timeout(&mut self, now: Duration) {
        self.answers.handle_timeout(now, &mut self.actions);
        if let Some(resume) = &mut self.resume {
            resume.handle_timeout(now, &mut self.actions);
        }
        if let Phase::Stopping(stop) = &mut self.phase {
            let verdict = stop.handle_timeout(now, &mut self.actions);
            self.stopped(verdict);
        }
    }

    fn handle_command(&mut self, command: Command) {
        match command {
            Command::Reply { request_id, reply } => {
                self.answers.reply(&request_id, reply, &mut self.actions);
            }
            Command::Steer(text) => match self.unpolled_outcome() {
                Some(outcome) => outcome.unsent.push(text),
                None => self.steers.push(text, &mut self.actions),
            },
            Command::Cancel => self.cancel(),
        }
    }
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the turn was cancelled")
}
