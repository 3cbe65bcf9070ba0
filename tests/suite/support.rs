use std::sync::{Arc, Mutex};

use blitz_transport_mock::{Client, Error, Event, Mock, Options, Outcome, Remote, TurnStream};

/// Plays a turn to its end. `on_event` gets every event before the last.
pub(crate) async fn play(
    mut turn: TurnStream,
    mut on_event: impl FnMut(Event),
) -> Result<Outcome, Error> {
    let result = loop {
        match turn.next().await.expect("a turn has a last item") {
            Ok(Event::Finished(outcome)) => break Ok(*outcome),
            Ok(event) => on_event(event),
            Err(error) => break Err(error),
        }
    };
    assert!(turn.next().await.is_none());
    result
}

/// Skips to the first event that `pick` takes.
pub(crate) async fn until<T>(turn: &mut TurnStream, pick: impl Fn(Event) -> Option<T>) -> T {
    loop {
        if let Some(picked) = pick(turn.next().await.expect("the turn goes on").unwrap()) {
            return picked;
        }
    }
}

pub(crate) fn is_text(event: Event) -> Option<()> {
    matches!(event, Event::Text(_)).then_some(())
}

pub(crate) fn approval(event: Event) -> Option<blitz_transport_mock::Approval> {
    if let Event::Approval(approval) = event { Some(approval) } else { None }
}

pub(crate) fn allow_all(event: Event) {
    approval(event).into_iter().for_each(|approval| approval.allow_once());
}

/// A list that callbacks and scripts can add to.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub(crate) fn push(&self, line: impl ToString) {
        self.0.lock().unwrap().push(line.to_string());
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

/// A client of `/w`, and its warnings.
pub(crate) fn attach(mock: &Mock) -> (Remote, Log) {
    let warnings = Log::default();
    let log = warnings.clone();
    let client =
        Client::new(mock.clone(), Options::default().on_warning(move |warning| log.push(warning)));
    (mock.block_on(client.attach("/w")).unwrap(), warnings)
}
