use crate::{Error, Remote, client::required, pb};

/// Permissions and trust. Changes affect every client of the workspace.
impl Remote {
    /// Changes when the agent must ask, and gives the mode's standard name.
    pub async fn set_permission_mode(&self, mode: &str) -> Result<String, Error> {
        let request = pb::SetPermissionModeRequest { mode: mode.into(), ..Default::default() };
        Ok(self.call(request).await?.mode)
    }

    /// The rules in force.
    pub async fn list_permission_rules(&self) -> pb::ListPermissionRulesResponse {
        self.client
            .listing("list permission rules", pb::ListPermissionRulesRequest::default())
            .await
    }

    /// The remembered approvals.
    pub async fn list_approvals(&self) -> Vec<pb::Approval> {
        self.client.listing("list approvals", pb::ListApprovalsRequest::default()).await.approvals
    }

    /// Forgets approvals. If they stay on disk, the response's `error` is set.
    pub async fn revoke_approvals(
        &self,
        keys: Vec<String>,
    ) -> Result<pb::RevokeApprovalsResponse, Error> {
        let request = pb::RevokeApprovalsRequest { keys, ..Default::default() };
        self.call(request).await
    }

    /// Forgets every approval. If they stay on disk, the response's `error` is set.
    pub async fn clear_approvals(&self) -> Result<pb::RevokeApprovalsResponse, Error> {
        let request = pb::RevokeApprovalsRequest { all: true, ..Default::default() };
        self.call(request).await
    }

    /// Describes the sandbox to a person.
    pub async fn sandbox_summary(&self) -> Vec<String> {
        self.client.listing("describe the sandbox", pb::GetSandboxRequest::default()).await.summary
    }

    /// What the project's settings ask for. Not a listing: empty would read as nothing to trust.
    pub async fn project_settings(&self) -> Result<pb::ProjectSettings, Error> {
        required(self.call(pb::GetProjectSettingsRequest::default()).await?.settings)
    }

    /// Accepts or declines the settings that were reviewed. Unless `reopened`, that waits until
    /// the workspace next opens.
    pub async fn trust_project(
        &self,
        hash: &str,
        trusted: bool,
    ) -> Result<pb::TrustProjectResponse, Error> {
        let request = pb::TrustProjectRequest { hash: hash.into(), trusted, ..Default::default() };
        self.call(request).await
    }

    /// Forgets that decision. Unless `reopened`, that waits until the workspace next opens.
    pub async fn forget_project_trust(&self) -> Result<pb::ForgetProjectTrustResponse, Error> {
        self.call(pb::ForgetProjectTrustRequest::default()).await
    }

    /// Adds a rule, and saves it if a scope is given: `"global"` or `"workspace"`.
    pub async fn add_permission_rule(
        &self,
        effect: &str,
        rule: &str,
        save_in: Option<&str>,
    ) -> Result<pb::AddPermissionRuleResponse, Error> {
        let (effect, rule, save, scope) =
            (effect.into(), rule.into(), save_in.is_some(), save_in.unwrap_or_default().into());
        self.call(pb::AddPermissionRuleRequest { effect, rule, save, scope, ..Default::default() })
            .await
    }

    /// Removes a rule, and from a scope's settings too if one is given.
    pub async fn remove_permission_rule(
        &self,
        rule: &str,
        save_in: Option<&str>,
    ) -> Result<pb::RemovePermissionRuleResponse, Error> {
        let (rule, save, scope) =
            (rule.into(), save_in.is_some(), save_in.unwrap_or_default().into());
        self.call(pb::RemovePermissionRuleRequest { rule, save, scope, ..Default::default() }).await
    }
}
