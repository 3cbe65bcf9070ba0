use std::collections::BTreeMap;

use crate::{Error, Remote, Unary, client::required, lock, pb};

/// Agents, models and settings. Changes affect every client of the workspace.
impl Remote {
    /// The agents that can be selected.
    pub async fn list_agents(&self) -> Vec<pb::AgentInfo> {
        self.client.listing("list agents", pb::ListAgentsRequest::default()).await.agents
    }

    /// The sampling settings of every model that has some.
    pub async fn all_model_settings(&self) -> BTreeMap<String, pb::ModelSettings> {
        self.client.listing("list model settings", pb::GetModelSettingsRequest::default()).await.all
    }

    /// A model's sampling settings.
    pub async fn model_settings(&self, model: &str) -> Result<pb::ModelSettingsInfo, Error> {
        let request = pb::GetModelSettingsRequest { r#ref: model.into(), ..Default::default() };
        required(self.call(request).await?.model)
    }

    /// Changes a model's sampling settings, after clearing them if `reset`.
    pub async fn update_model_settings(
        &self,
        model: &str,
        reset: bool,
        changes: Vec<pb::Setting>,
    ) -> Result<pb::UpdateModelSettingsResponse, Error> {
        let request = pb::UpdateModelSettingsRequest {
            r#ref: model.into(),
            reset,
            changes,
            ..Default::default()
        };
        self.call(request).await
    }

    /// The settings in force.
    pub async fn settings(&self) -> pb::GetSettingsResponse {
        self.client.listing("read the settings", pb::GetSettingsRequest::default()).await
    }

    /// Changes the agency, effort or style, and gives the key's standard name.
    pub async fn set(&self, key: &str, value: &str) -> Result<String, Error> {
        let request =
            pb::SetSettingRequest { key: key.into(), value: value.into(), ..Default::default() };
        Ok(self.call(request).await?.key)
    }

    /// The answer styles.
    pub async fn list_styles(&self) -> Vec<pb::Style> {
        self.client.listing("list styles", pb::ListStylesRequest::default()).await.styles
    }

    /// Why the model cannot be used, as of attaching, the latest change from here or [`model`](Self::model).
    pub fn model_error(&self) -> Option<String> {
        lock(&self.state).model_error.clone()
    }

    /// The selected agent's model.
    pub async fn model(&self) -> pb::GetModelResponse {
        self.refresh_model()
            .await
            .inspect_err(|error| self.client.warn("read the model", error.clone()))
            .unwrap_or_default()
    }

    /// The selected agent.
    pub async fn active_agent(&self) -> Option<pb::AgentInfo> {
        self.list_agents().await.into_iter().find(|agent| agent.active)
    }

    /// Selects an agent.
    pub async fn set_agent(&self, name: &str) -> Result<pb::AgentInfo, Error> {
        required(
            self.change_model(pb::SetAgentRequest { name: name.into(), ..Default::default() })
                .await?
                .agent,
        )
    }

    /// Selects the model for agents without a pin, as `provider/model` or a bare name.
    pub async fn set_model(&self, model: &str) -> Result<pb::SetModelResponse, Error> {
        self.change_model(pb::SetModelRequest { r#ref: model.into(), ..Default::default() }).await
    }

    /// Ties an agent to a model.
    pub async fn pin_model(&self, agent: &str, model: &str) -> Result<pb::PinModelResponse, Error> {
        self.change_model(pb::PinModelRequest {
            agent: agent.into(),
            r#ref: model.into(),
            ..Default::default()
        })
        .await
    }

    /// Frees an agent from its pinned model.
    pub async fn unpin_model(&self, agent: &str) -> Result<pb::UnpinModelResponse, Error> {
        self.change_model(pb::UnpinModelRequest { agent: agent.into(), ..Default::default() }).await
    }

    async fn change_model<R: Unary>(&self, request: R) -> Result<R::Response, Error> {
        let response = self.call(request).await?;
        self.model().await;
        Ok(response)
    }
}
