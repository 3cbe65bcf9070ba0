use crate::{Error, Remote, pb};

/// The agent's edits, and taking them back.
impl Remote {
    /// The states that `undo` can restore, the latest first.
    pub async fn list_checkpoints(&self) -> Vec<pb::Checkpoint> {
        self.client
            .listing("list checkpoints", pb::ListCheckpointsRequest::default())
            .await
            .checkpoints
    }

    /// Reverts the latest edits. If only some files were restored, the response's `error` is set.
    pub async fn undo(&self, force: bool) -> Result<pb::UndoResponse, Error> {
        self.call(pb::UndoRequest { force, ..Default::default() }).await
    }

    /// The prompts that the active session can go back to.
    pub async fn rewind_points(&self) -> Result<Vec<pb::RewindPoint>, Error> {
        Ok(self.call(pb::ListRewindPointsRequest::default()).await?.points)
    }

    /// Goes back to a prompt. [`pb::RewindRequest`] lists the modes.
    pub async fn rewind(
        &self,
        index: i32,
        mode: &str,
        force: bool,
    ) -> Result<pb::RewindResponse, Error> {
        let request = pb::RewindRequest { index, mode: mode.into(), force, ..Default::default() };
        self.call(request).await
    }

    /// The agent's edits in this session, as a unified diff.
    pub async fn session_diff(&self) -> String {
        self.client.listing("read the session's diff", pb::GetDiffRequest::default()).await.diff
    }

    /// Git's diff of the workspace.
    pub async fn git_diff(&self, color: bool) -> Result<String, Error> {
        let request = pb::GetDiffRequest { color, git: true, ..Default::default() };
        Ok(self.call(request).await?.diff)
    }
}
