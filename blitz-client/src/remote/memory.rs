use crate::{Error, Remote, pb};

/// Instruction files, notes and language.
impl Remote {
    /// The names under which instruction files are looked for. This reloads them too.
    pub async fn memory_files(&self) -> Vec<String> {
        self.client
            .listing("list instruction files", pb::ReloadMemoryRequest::default())
            .await
            .files
    }

    /// Reads the instruction files again, and gives their paths.
    pub async fn reload_memory(&self) -> Result<Vec<String>, Error> {
        Ok(self.call(pb::ReloadMemoryRequest::default()).await?.paths)
    }

    /// Appends to the project's instruction file, and gives its path.
    pub async fn add_memory(&self, text: &str) -> Result<String, Error> {
        let request = pb::AddMemoryRequest { text: text.into(), ..Default::default() };
        Ok(self.call(request).await?.path)
    }

    /// The agent's saved notes, the latest first.
    pub async fn list_notes(&self) -> Result<Vec<pb::Note>, Error> {
        Ok(self.call(pb::ListNotesRequest::default()).await?.notes)
    }

    /// Deletes a note, by its name or the start of it.
    pub async fn forget_note(&self, name: &str) -> Result<(), Error> {
        let request = pb::ForgetNoteRequest { name: name.into(), ..Default::default() };
        self.call(request).await.map(drop)
    }

    /// The languages on offer.
    pub async fn available_locales(&self) -> pb::ListLocalesResponse {
        self.client.listing("list languages", pb::ListLocalesRequest::default()).await
    }

    /// Selects a language by its tag or name.
    pub async fn set_locale(&self, input: &str) -> Result<pb::SetLocaleResponse, Error> {
        let request = pb::SetLocaleRequest { input: input.into(), ..Default::default() };
        self.call(request).await
    }
}
