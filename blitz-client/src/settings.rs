//! Settings that need no workspace.

use crate::{Client, Error, pb};

/// The service's global settings. [`Client::config_service`] has the rest of its calls.
#[derive(Debug, Clone)]
pub struct Settings(Client);

impl Settings {
    pub(crate) fn new(client: Client) -> Self {
        Self(client)
    }

    /// The models of these providers with their prices, or of the configured ones if none is
    /// named. A provider that cannot be listed has an `error` in its entry.
    pub async fn list_models(&self, providers: &[&str]) -> Result<pb::ListModelsResponse, Error> {
        let providers = providers.iter().map(|&name| name.into()).collect();
        self.0.call(pb::ListModelsRequest { providers, ..Default::default() }).await
    }

    /// Parses a permission rule, and tries it on `sample` unless that is empty. A rule that does
    /// not parse gives a response whose `error` is set.
    pub async fn check_permission(
        &self,
        effect: &str,
        rule: &str,
        sample: &str,
    ) -> Result<pb::CheckPermissionResponse, Error> {
        let (effect, rule, sample) = (effect.into(), rule.into(), sample.into());
        self.0.call(pb::CheckPermissionRequest { effect, rule, sample }).await
    }
}
