use crate::{Error, Reason, Remote, pb};

/// What the agent can use: tools, skills, commands and hooks.
impl Remote {
    /// The selected agent's tools.
    pub async fn active_agent_tools(&self) -> pb::ListToolsResponse {
        self.client.listing("list tools", pb::ListToolsRequest::default()).await
    }

    /// The configured MCP servers.
    pub async fn list_mcp_servers(&self) -> Vec<pb::McpServer> {
        self.client.listing("list MCP servers", pb::ListMcpServersRequest::default()).await.servers
    }

    /// The slash commands.
    pub async fn list_commands(&self) -> Vec<pb::Command> {
        self.client.listing("list commands", pb::ListCommandsRequest::default()).await.commands
    }

    /// The hooks, with their recent failures.
    pub async fn list_hooks(&self) -> Vec<pb::Hook> {
        self.client.listing("list hooks", pb::ListHooksRequest::default()).await.hooks
    }

    /// The skills that match `query`.
    pub async fn search_skills(&self, query: &str) -> Vec<pb::SkillInfo> {
        let request = pb::ListSkillsRequest { query: query.into(), ..Default::default() };
        self.client.listing("list skills", request).await.skills
    }

    /// The environments built for skill scripts.
    pub async fn list_envs(&self) -> Result<Vec<pb::Env>, Error> {
        Ok(self.call(pb::ListEnvsRequest::default()).await?.envs)
    }

    /// Deletes an environment.
    pub async fn remove_env(&self, key: &str) -> Result<(), Error> {
        let request = pb::RemoveEnvRequest { key: key.into(), ..Default::default() };
        self.call(request).await.map(drop)
    }

    /// Deletes the environments that are unused or incomplete.
    pub async fn prune_envs(&self) -> Result<pb::PruneEnvsResponse, Error> {
        self.call(pb::PruneEnvsRequest::default()).await
    }

    /// Every skill.
    pub async fn list_skills(&self) -> Vec<pb::SkillInfo> {
        self.search_skills("").await
    }

    /// The skill called `name`. Its absence is not warned of.
    pub async fn skill(&self, name: &str) -> Option<pb::SkillInfo> {
        match self.call(pb::GetSkillRequest { name: name.into(), ..Default::default() }).await {
            Ok(response) => return response.skill,
            Err(error) if error.is(Reason::SkillNotFound) => {}
            Err(error) => self.client.warn("read a skill", error),
        }
        None
    }
}
