use std::{io::Write, time::Duration};

use blitz_proto_core::{
    Action, CallId, Command, Error, ErrorKind, Event, Machine, Outcome, Reply, Rpc, Turn,
    TurnMachine,
    pb::{self, turn_event::Kind},
};
use bytes::Bytes;
use prost::Message;

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn head(status: u16, headers: &[(&str, &str)]) -> http::response::Parts {
    let response = http::Response::builder().status(status);
    headers.iter().fold(response, |r, (k, v)| r.header(*k, *v)).body(()).unwrap().into_parts().0
}

pub(crate) fn frame(flags: u8, payload: &[u8]) -> Vec<u8> {
    [&[flags][..], &(payload.len() as u32).to_be_bytes(), payload].concat()
}

pub(crate) fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

pub(crate) fn info(reason: &str) -> pb::ErrorInfo {
    pb::ErrorInfo { reason: reason.into(), ..Default::default() }
}

pub(crate) fn refused(reason: &str) -> Result<Bytes, Error> {
    Err(info(reason).into())
}

pub(crate) fn lost<T>() -> Result<T, Error> {
    Err(Error::new(ErrorKind::Transport, "lost"))
}

pub(crate) fn ok() -> Result<Bytes, Error> {
    Ok(Bytes::new())
}

pub(crate) fn message(seq: u64, kind: Kind) -> Vec<u8> {
    let event = Some(pb::TurnEvent { author: "blitz".into(), kind: Some(kind) });
    pb::RunTurnResponse { event, seq }.encode_to_vec()
}

pub(crate) fn accepted() -> Kind {
    Kind::Accepted(pb::Accepted {})
}

pub(crate) fn text(text: &str) -> Kind {
    Kind::Text(pb::Text { text: text.into(), partial: true, ..Default::default() })
}

pub(crate) fn approval(id: &str) -> Kind {
    Kind::ApprovalRequest(pb::ApprovalRequest { request_id: id.into(), ..Default::default() })
}

pub(crate) fn question(id: &str) -> Kind {
    Kind::Question(pb::Question { request_id: id.into(), ..Default::default() })
}

pub(crate) fn finished(leftover: &[&str], reason: Option<&str>) -> Kind {
    Kind::Finished(pb::TurnFinished {
        output: "output".into(),
        leftover: leftover.iter().map(|text| (*text).into()).collect(),
        error: reason.map(info),
        ..Default::default()
    })
}

/// A turn whose stream has been opened.
pub(crate) fn started(turn: Turn) -> TurnMachine {
    let mut machine = TurnMachine::new("/w", "s", turn);
    machine.opened::<pb::RunTurnRequest>();
    machine
}

pub(crate) trait Drive: Machine<Event: std::fmt::Debug> {
    fn feed(&mut self, kinds: impl IntoIterator<Item = Kind>) {
        kinds.into_iter().for_each(|kind| self.handle_message(&message(0, kind)));
    }

    fn reply(&mut self, id: &str, reply: Reply) {
        self.handle_command(Command::Reply { request_id: id.into(), reply });
    }

    fn steer(&mut self, text: &str) {
        self.handle_command(Command::Steer(text.into()));
    }

    #[track_caller]
    fn opened<R: Rpc>(&mut self) -> R {
        match self.poll_action() {
            Some(Action::Open(r)) if r.path == R::PATH => R::decode(r.message).unwrap(),
            other => panic!("expected {}, not {other:?}", R::PATH),
        }
    }

    #[track_caller]
    fn called<R: Rpc>(&mut self) -> (CallId, R) {
        match self.poll_action() {
            Some(Action::Call(id, r)) if r.path == R::PATH => (id, R::decode(r.message).unwrap()),
            other => panic!("expected {}, not {other:?}", R::PATH),
        }
    }

    #[track_caller]
    fn warned(&mut self) -> String {
        match self.poll_action() {
            Some(Action::Warn(warning)) => warning.to_string(),
            other => panic!("expected a warning, not {other:?}"),
        }
    }

    #[track_caller]
    fn closed(&mut self) {
        assert!(matches!(self.poll_action(), Some(Action::Close)));
    }

    #[track_caller]
    fn quiet(&mut self) {
        assert!(self.poll_action().is_none());
    }

    /// The name of each waiting event's variant, or `Err`.
    fn names(&mut self) -> Vec<String> {
        let name = |event| format!("{event:?}").split('(').next().unwrap().to_owned();
        std::iter::from_fn(|| self.poll_event()).map(|e| e.map_or("Err".into(), name)).collect()
    }
}

impl<M: Machine<Event: std::fmt::Debug>> Drive for M {}

/// Skips to the end of a turn.
#[track_caller]
pub(crate) fn ending(machine: &mut TurnMachine) -> (Outcome, Option<Error>) {
    assert!(!machine.is_done());
    let last = std::iter::from_fn(|| machine.poll_event()).last();
    assert!(machine.is_done());
    match last.unwrap() {
        Ok(Event::Finished(outcome)) => (*outcome, None),
        Err(error) => (error.outcome().unwrap().clone(), Some(error)),
        Ok(other) => panic!("ended with {other:?}"),
    }
}
