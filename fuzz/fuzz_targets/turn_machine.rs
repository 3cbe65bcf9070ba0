//! The turn under any operations: it allows only what the user did, gives each request one
//! decision, sends each steer once, never starts twice, and ends once.
#![no_main]

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use arbitrary::Arbitrary;
use blitz_proto_core::{
    Action, CallId, Command, Decision, Error, ErrorKind, Event, Machine, Outcome, Reply, Rpc, Turn,
    TurnMachine,
    pb::{self, turn_event::Kind},
};
use prost::Message;

#[derive(Debug, Arbitrary)]
enum Op {
    Accepted { seq: u8 },
    Approval { seq: u8, id: u8 },
    Question { seq: u8, id: u8 },
    Finished { seq: u8, failed: bool },
    Raw(Vec<u8>),
    StreamEnd(Option<Failure>),
    Respond { call: u8, failure: Option<Failure> },
    Reply { id: u8, allow: bool, as_text: bool },
    Steer,
    Cancel,
    Wait(u16),
    Drain,
}

#[derive(Debug, Arbitrary)]
enum Failure {
    Lost,
    Late,
    TooLate,
    UnknownRequest,
    UnknownTurn,
}

impl Failure {
    fn error(self) -> Error {
        let reason = match self {
            Self::Lost => return Error::new(ErrorKind::Transport, "lost"),
            Self::Late => return Error::new(ErrorKind::Deadline, "late"),
            Self::TooLate => "STEER_TOO_LATE",
            Self::UnknownRequest => "UNKNOWN_REQUEST",
            Self::UnknownTurn => "UNKNOWN_TURN",
        };
        pb::ErrorInfo { reason: reason.into(), ..Default::default() }.into()
    }
}

#[derive(Default)]
struct Ledger {
    now: Duration,
    calls: Vec<CallId>,
    starts: usize,
    steers: usize,
    cancelled: bool,
    allowed: BTreeSet<String>,
    asked: BTreeSet<String>,
    decided: BTreeMap<String, i32>,
    steered: BTreeSet<String>,
    outcome: Option<Outcome>,
}

impl Ledger {
    fn apply(&mut self, turn: &mut TurnMachine, op: Op) {
        let mut send = |seq: u8, kind| {
            let event = Some(pb::TurnEvent { author: String::new(), kind: Some(kind) });
            turn.handle_message(&pb::RunTurnResponse { event, seq: seq.into() }.encode_to_vec());
        };
        let name = |id: u8| (id % 8).to_string();
        match op {
            Op::Accepted { seq } => send(seq, Kind::Accepted(pb::Accepted {})),
            Op::Approval { seq, id } => send(
                seq,
                Kind::ApprovalRequest(pb::ApprovalRequest {
                    request_id: name(id),
                    ..Default::default()
                }),
            ),
            Op::Question { seq, id } => send(
                seq,
                Kind::Question(pb::Question { request_id: name(id), ..Default::default() }),
            ),
            Op::Finished { seq, failed } => {
                send(
                    seq,
                    Kind::Finished(pb::TurnFinished {
                        error: failed.then(Default::default),
                        ..Default::default()
                    }),
                );
            }
            Op::Raw(bytes) => turn.handle_message(&bytes),
            Op::StreamEnd(failure) => {
                turn.handle_stream_end(failure.map_or(Ok(()), |f| Err(f.error())), self.now)
            }
            Op::Respond { call, failure } if !self.calls.is_empty() => {
                let call = self.calls.remove(usize::from(call) % self.calls.len());
                turn.handle_reply(
                    call,
                    failure.map_or(Ok(Default::default()), |f| Err(f.error())),
                    self.now,
                );
            }
            Op::Respond { .. } => {}
            Op::Reply { id, allow, as_text } => {
                let decision = Reply::Decision(if allow { Decision::Once } else { Decision::Deny });
                self.allowed.extend((allow && !as_text).then(|| name(id)));
                let reply = if as_text { Reply::Text("yes".into()) } else { decision };
                turn.handle_command(Command::Reply { request_id: name(id), reply });
            }
            Op::Steer if self.outcome.is_none() => {
                self.steers += 1;
                turn.handle_command(Command::Steer(format!("steer {}", self.steers)));
            }
            Op::Steer => {}
            Op::Cancel => {
                self.cancelled = true;
                turn.handle_command(Command::Cancel);
            }
            Op::Wait(ms) => {
                self.now += Duration::from_millis(ms.into());
                turn.handle_timeout(self.now);
                assert!(turn.poll_timeout().is_none_or(|due| due > self.now), "a timer would spin");
            }
            Op::Drain => self.drain(turn),
        }
    }

    fn drain(&mut self, turn: &mut TurnMachine) {
        while let Some(action) = turn.poll_action() {
            match action {
                Action::Open(request) => {
                    self.starts += usize::from(
                        pb::RunTurnRequest::decode(request.message).unwrap().after_seq == 0,
                    );
                    assert!(self.starts <= 1 && !self.cancelled);
                }
                Action::Call(id, request) => {
                    self.calls.push(id);
                    self.check_call(request.path, &request.message);
                }
                Action::Close | Action::Warn(_) => {}
            }
        }
        while let Some(event) = turn.poll_event() {
            assert!(self.outcome.is_none(), "{event:?} follows the end");
            match event {
                Ok(Event::Approval(request)) => {
                    assert!(self.asked.insert(request.request_id.clone()))
                }
                Ok(Event::Question(question)) => {
                    assert!(self.asked.insert(question.request_id.clone()))
                }
                Ok(Event::Finished(outcome)) => self.outcome = Some(*outcome),
                Ok(_) => {}
                Err(error) => self.outcome = Some(error.outcome().unwrap().clone()),
            }
        }
        assert_eq!(turn.is_done(), self.outcome.is_some());
    }

    fn check_call(&mut self, path: &str, message: &[u8]) {
        if path == pb::ApproveRequest::PATH {
            let call = pb::ApproveRequest::decode(message).unwrap();
            assert!(
                call.decision() == pb::Decision::Deny
                    || (self.allowed.contains(&call.request_id) && !self.cancelled)
            );
            assert_eq!(
                *self.decided.entry(call.request_id).or_insert(call.decision),
                call.decision
            );
        } else if path == pb::SteerRequest::PATH {
            assert!(self.steered.insert(pb::SteerRequest::decode(message).unwrap().text));
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<Op>)| {
    let mut turn =
        TurnMachine::resumable("/w", "s", Turn::new("hi"), if input.0 { "t" } else { "" });
    let mut ledger = Ledger::default();
    input.1.into_iter().for_each(|op| ledger.apply(&mut turn, op));

    // Whatever came before, a cancel and a service that is gone end it.
    ledger.apply(&mut turn, Op::Cancel);
    for _ in 0..100 {
        for op in
            [Op::Drain, Op::Respond { call: 0, failure: Some(Failure::Lost) }, Op::Wait(u16::MAX)]
        {
            ledger.apply(&mut turn, op);
        }
        if ledger.outcome.is_some() {
            break;
        }
    }
    let unsent = ledger.outcome.expect("the turn ends").unsent;
    assert!(unsent.iter().all(|text| !ledger.steered.contains(text)));
    assert_eq!(unsent.len() + ledger.steered.len(), ledger.steers);
});
