use crate::{Error, Remote, pb};

/// Searching the workspace, the session and the web.
impl Remote {
    /// Searches the workspace's index.
    pub async fn search(
        &self,
        query: pb::SearchWorkspaceRequest,
    ) -> Result<pb::SearchWorkspaceResponse, Error> {
        self.call(query).await
    }

    /// The state of the index.
    pub async fn search_status(&self) -> Option<pb::SearchStatus> {
        self.client
            .listing("read the index's status", pb::GetSearchStatusRequest::default())
            .await
            .status
    }

    /// Starts rebuilding the index.
    pub async fn reindex(&self) -> Result<(), Error> {
        self.call(pb::ReindexRequest::default()).await.map(drop)
    }

    /// Searches the active session, and gives a prompt to run about the matches.
    pub async fn search_session(&self, terms: &str) -> pb::SearchSessionResponse {
        let request = pb::SearchSessionRequest { terms: terms.into(), ..Default::default() };
        self.client.listing("search the session", request).await
    }

    /// The name of the web search provider.
    pub async fn search_provider(&self) -> Result<String, Error> {
        Ok(self.call(pb::GetSearchProviderRequest::default()).await?.provider)
    }

    /// Searches the web, and gives a prompt to run with the links as its fetch grants.
    pub async fn search_web(&self, terms: &str) -> Result<pb::SearchWebResponse, Error> {
        let request = pb::SearchWebRequest { terms: terms.into(), ..Default::default() };
        self.call(request).await
    }
}
