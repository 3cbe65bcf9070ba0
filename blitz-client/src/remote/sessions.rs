use crate::{Error, Remote, client::required, pb};

/// Sessions. Those without a session id act on the active one, which all clients share.
impl Remote {
    /// The active session with its messages, if there is one.
    pub async fn active_session(&self) -> Option<pb::SessionInfo> {
        self.client
            .listing("read the active session", pb::GetActiveSessionRequest::default())
            .await
            .session
    }

    /// This workspace's sessions, or those of `all`, the latest first.
    pub async fn list_sessions(&self, all: bool) -> Result<Vec<pb::SessionInfo>, Error> {
        let request = pb::ListSessionsRequest { all, ..Default::default() };
        Ok(self.call(request).await?.sessions)
    }

    /// Creates a session and makes it active.
    pub async fn new_session(&self) -> Result<pb::SessionInfo, Error> {
        required(self.call(pb::NewSessionRequest::default()).await?.session)
    }

    /// Makes a session active, by its id or a snapshot's name.
    pub async fn load_session(&self, reference: &str) -> Result<pb::LoadSessionResponse, Error> {
        let request = pb::LoadSessionRequest { r#ref: reference.into(), ..Default::default() };
        self.call(request).await
    }

    /// Stores the session under a name. `force` replaces a snapshot of that name.
    pub async fn save_snapshot(&self, name: &str, force: bool) -> Result<pb::SessionInfo, Error> {
        let request = pb::SaveSnapshotRequest { name: name.into(), force, ..Default::default() };
        required(self.call(request).await?.snapshot)
    }

    /// Gives the session a title.
    pub async fn rename_session(&self, title: &str) -> Result<pb::SessionInfo, Error> {
        let request = pb::RenameSessionRequest { title: title.into(), ..Default::default() };
        required(self.call(request).await?.session)
    }

    /// Switches to a copy of the session up to this turn, counted from 1. 0 copies all.
    pub async fn fork_session(&self, turn: i32) -> Result<pb::SessionInfo, Error> {
        let request = pb::ForkSessionRequest { turn, ..Default::default() };
        required(self.call(request).await?.session)
    }

    /// A session as Markdown, without its secrets.
    pub async fn export_session(&self, session_id: &str) -> Result<String, Error> {
        let request =
            pb::ExportSessionRequest { session_id: session_id.into(), ..Default::default() };
        Ok(self.call(request).await?.markdown)
    }

    /// What a session has used in all.
    pub async fn session_usage(&self, session_id: &str) -> Result<pb::Usage, Error> {
        let request = pb::GetUsageRequest { session_id: session_id.into(), ..Default::default() };
        required(self.call(request).await?.usage)
    }

    /// What fills the session's context, and when it will be compacted.
    pub async fn context(&self) -> Result<pb::GetUsageResponse, Error> {
        let request = pb::GetUsageRequest { parts: true, ..Default::default() };
        self.call(request).await
    }

    /// Replaces older history with a summary that dwells on `focus`.
    pub async fn compact(&self, focus: &str) -> Result<pb::CompactResponse, Error> {
        let request = pb::CompactRequest { focus: focus.into(), ..Default::default() };
        self.call(request).await
    }

    /// Has the agent keep working until `condition` holds.
    pub async fn set_goal(&self, condition: &str) -> Result<pb::Goal, Error> {
        let request = pb::SetGoalRequest { condition: condition.into(), ..Default::default() };
        required(self.call(request).await?.goal)
    }

    /// The session's goal.
    pub async fn goal(&self) -> Result<pb::Goal, Error> {
        required(self.call(pb::GetGoalRequest::default()).await?.goal)
    }

    /// Drops the session's goal.
    pub async fn clear_goal(&self) -> Result<(), Error> {
        self.call(pb::ClearGoalRequest::default()).await.map(drop)
    }

    /// Resumes the session with this id or snapshot name, or the most recent for `"latest"`. An empty
    /// `resume` creates one. Gives the session and whether it was resumed.
    pub async fn open_session(
        &self,
        resume: &str,
        continue_latest: bool,
    ) -> Result<(pb::SessionInfo, bool), Error> {
        let request =
            pb::OpenSessionRequest { resume: resume.into(), continue_latest, ..Default::default() };
        let response = self.call(request).await?;
        Ok((required(response.session)?, response.resumed))
    }

    /// Brings a session into this workspace. Its processes and tasks then count as this client's.
    pub async fn move_session(&self, session_id: &str) -> Result<pb::SessionInfo, Error> {
        let request =
            pb::MoveSessionRequest { session_id: session_id.into(), ..Default::default() };
        let session = required(self.call(request).await?.session)?;
        self.own_session(&session.id);
        Ok(session)
    }
}
