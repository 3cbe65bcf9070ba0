//! Attachments. They are not decoded, so they have no dimensions.

use std::{fs, path::Path};

use super::{Answer, Service, sha256};
use crate::{Reason, Refusal, pb, routes::Routes};

const REMEMBERED: usize = 16;
const MAX_LOADED_LEN: u64 = 32 << 20;

pub(super) fn add_routes(routes: &mut Routes) {
    routes.unary(|service, request: pb::AddImageRequest| {
        Ok(pb::AddImageResponse {
            image: Some(service.add_image(&request.workspace, &request.name, &request.data)?),
        })
    });
    routes.unary(|service, request: pb::LoadImageRequest| {
        let dir = service.open(&request.workspace)?;
        let file = Path::new(&dir).join(&request.path).canonicalize().ok().filter(|file| {
            file.starts_with(&dir)
                && file.metadata().is_ok_and(|m| m.is_file() && m.len() <= MAX_LOADED_LEN)
        });
        let unreadable = || {
            Refusal::new(
                Reason::Internal,
                format!("cannot load {:?} from the workspace", request.path),
            )
        };
        let data = file.and_then(|file| fs::read(file).ok()).ok_or_else(unreadable)?;
        Ok(pb::LoadImageResponse { image: Some(service.add_image(&dir, &request.path, &data)?) })
    });
}

impl Service {
    pub(super) fn use_images(&mut self, workspace: &str, ids: &[String]) -> Answer<()> {
        let images = &mut self.opened(workspace)?.images;
        for id in ids {
            let unknown =
                || Refusal::new(Reason::UnknownImage, "there is no such image").with("id", id);
            let index = images.iter().position(|known| known == id).ok_or_else(unknown)?;
            images.remove(index);
            images.push_back(id.clone());
        }
        Ok(())
    }

    fn add_image(&mut self, workspace: &str, name: &str, data: &[u8]) -> Answer<pb::Image> {
        let (id, images) = (sha256(data), &mut self.opened(workspace)?.images);
        images.retain(|known| *known != id);
        if images.len() == REMEMBERED {
            images.pop_front();
        }
        images.push_back(id.clone());
        Ok(pb::Image {
            id,
            name: name.into(),
            size: data.len() as i64,
            kind: "image".into(),
            ..Default::default()
        })
    }
}
