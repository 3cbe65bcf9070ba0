use std::hash::{BuildHasher, RandomState};

use blitz_proto_core::TurnMachine;

use crate::{Error, Remote, Run, Turn, TurnStream, Ui, lock, pb};

/// Turns.
impl Remote {
    /// Runs a turn in a session, as a stream of events.
    pub fn turn(&self, session_id: &str, turn: Turn) -> TurnStream {
        self.own_session(session_id);
        TurnStream::new(self, TurnMachine::new(&self.client.workspace, session_id, turn))
    }

    /// Runs a turn that rejoins after a lost connection, repeating no event and no request.
    ///
    /// The agent goes on for a minute after the stream is dropped: to stop it at once,
    /// [`cancel`](crate::TurnHandle::cancel) and poll to the end. If the connection breaks before
    /// the first event, or the service is too old to resume, the break is an error as usual.
    pub fn resumable_turn(&self, session_id: &str, turn: Turn) -> TurnStream {
        self.own_session(session_id);
        // The standard library keys each hasher from the operating system's randomness.
        let random = || RandomState::new().hash_one(());
        let id = format!("{:016x}{:016x}", random(), random());
        TurnStream::new(self, TurnMachine::resumable(&self.client.workspace, session_id, turn, &id))
    }

    /// Sets who replies to requests in later calls to [`run`](Self::run).
    pub fn set_ui(&self, ui: Ui) {
        lock(&self.state).ui = ui;
    }

    /// Runs a turn to its end. Its requests, and those of this client's background tasks, go to
    /// the [`Ui`].
    pub fn run<'a>(&self, session_id: &str, turn: Turn) -> Run<'a> {
        let ui = lock(&self.state).ui.clone();
        Run::new(self.turn(session_id, turn).with_task_requests(), ui, self.client.clone())
    }

    /// Passes a message to whichever turn runs in a session. For a turn of your own,
    /// [`TurnHandle::steer`](crate::TurnHandle::steer) also handles the timing and the follow-up.
    ///
    /// # Errors
    ///
    /// After [`SteerTooLate`](crate::Reason::SteerTooLate) the message is in the transcript all
    /// the same, so do not send it again.
    pub async fn steer(&self, session_id: &str, text: &str) -> Result<(), Error> {
        let (session_id, text) = (session_id.into(), text.into());
        self.call(pb::SteerRequest { session_id, text, ..Default::default() }).await.map(drop)
    }
}
