use blitz_proto_core::TurnMachine;

use crate::{Error, Remote, Turn, TurnStream, client::required, pb};

/// Background runs: turns that need no client.
impl Remote {
    /// Starts a turn in a new session, and returns without waiting for it.
    pub async fn start_background(&self, turn: Turn) -> Result<pb::BackgroundRun, Error> {
        let request =
            pb::StartBackgroundRequest { turn: Some(turn.into_message()), ..Default::default() };
        required(self.call(request).await?.run)
    }

    /// The live and lately ended runs of every workspace, the latest first.
    pub async fn list_background(&self) -> Result<Vec<pb::BackgroundRun>, Error> {
        Ok(self.call(pb::ListBackgroundRequest {}).await?.runs)
    }

    /// Follows a run from its first event.
    ///
    /// As in any turn, a dropped request is denied: an onlooker calls
    /// [`leave_to_others`](crate::Approval::leave_to_others). Cancelling stops the run, and
    /// dropping the stream does not.
    pub fn watch_background(&self, run_id: &str) -> TurnStream {
        TurnStream::new(self, TurnMachine::watch_background(&self.client.workspace, run_id))
    }

    /// Cancels a run.
    pub async fn stop_background(&self, run_id: &str) -> Result<pb::BackgroundRun, Error> {
        required(self.call(pb::StopBackgroundRequest { id: run_id.into() }).await?.run)
    }
}
