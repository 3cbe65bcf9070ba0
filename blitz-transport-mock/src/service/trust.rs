//! Trust in a project's settings.

use prost::Message;

use super::{Service, sha256};
use crate::{Reason, Refusal, pb, routes::Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    routes.unary(|service, request: pb::GetProjectSettingsRequest| {
        let dir = service.open(&request.workspace)?;
        let (hash, pending) = (service.project_hash(), service.setup.project_items.clone());
        let state = match &service.workspace(&dir).trust {
            _ if pending.is_empty() => "none",
            None => "new",
            Some((reviewed, _)) if *reviewed != hash => "changed",
            Some((_, true)) => "trusted",
            Some((_, false)) => "declined",
        };
        let settings = pb::ProjectSettings {
            state: state.into(),
            loaded: state == "trusted",
            hash,
            pending,
            ..Default::default()
        };
        Ok(pb::GetProjectSettingsResponse { settings: Some(settings) })
    });
    routes.unary(|service, request: pb::TrustProjectRequest| {
        let dir = service.open(&request.workspace)?;
        if request.hash != service.project_hash() {
            return Err(Refusal::new(
                Reason::ProjectChanged,
                "the settings changed after they were reviewed",
            ));
        }
        service.workspace(&dir).trust = Some((request.hash, request.trusted));
        Ok(pb::TrustProjectResponse { reopened: service.close(&dir) })
    });
    routes.unary(|service, request: pb::ForgetProjectTrustRequest| {
        let dir = service.open(&request.workspace)?;
        service.workspace(&dir).trust = None;
        Ok(pb::ForgetProjectTrustResponse { reopened: service.close(&dir) })
    });
}

impl Service {
    fn project_hash(&self) -> String {
        let items =
            self.setup.project_items.iter().flat_map(Message::encode_length_delimited_to_vec);
        sha256(&items.collect::<Vec<_>>())
    }
}
