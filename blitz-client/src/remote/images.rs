use bytes::Bytes;

use crate::{Error, Remote, client::required, pb};

/// Attachments. A turn names one by its id, and the service remembers the last 16.
impl Remote {
    /// Has the service read a file, by its path in the workspace.
    pub async fn load_image(&self, path: &str) -> Result<pb::Image, Error> {
        let request = pb::LoadImageRequest { path: path.into(), ..Default::default() };
        required(self.call(request).await?.image)
    }

    /// Uploads a file. One over the send limit is refused before anything is sent.
    pub async fn add_image(&self, name: &str, data: impl Into<Bytes>) -> Result<pb::Image, Error> {
        let request =
            pb::AddImageRequest { name: name.into(), data: data.into(), ..Default::default() };
        required(self.call(request).await?.image)
    }

    /// Loads several files as [`load_image`](Self::load_image) does, stopping at the first failure.
    pub async fn load_attachments(&self, paths: &[&str]) -> Result<Vec<pb::Image>, Error> {
        let mut images = Vec::new();
        for path in paths {
            images.push(self.load_image(path).await?);
        }
        Ok(images)
    }

    /// Whether the workspace takes attachments.
    pub async fn images_enabled(&self) -> bool {
        self.settings().await.images_enabled
    }
}
