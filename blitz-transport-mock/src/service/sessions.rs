//! Sessions and their transcripts.

use super::{Answer, Service, workspaces::AGENT};
use crate::{Reason, Refusal, pb, routes::Routes};

/// The service keeps these in the order of their last change.
pub(super) struct Session {
    pub(super) info: pb::SessionInfo,
    pub(super) usage: pb::Usage,
}

pub(super) fn add_routes(routes: &mut Routes) {
    routes.unary(|service, request: pb::NewSessionRequest| {
        let dir = service.open(&request.workspace)?;
        let id = service.create_session(&dir, "");
        Ok(pb::NewSessionResponse { session: Some(service.activate(&dir, &id)?) })
    });
    routes.unary(|service, request: pb::ListSessionsRequest| {
        let dir = service.open(&request.workspace)?;
        let all = service.sessions.iter().rev().map(|session| &session.info);
        let listed = all.filter(|info| request.all || info.workspace == dir);
        let sessions =
            listed.map(|info| pb::SessionInfo { messages: Vec::new(), ..info.clone() }).collect();
        Ok(pb::ListSessionsResponse { sessions })
    });
    routes.unary(|service, request: pb::GetActiveSessionRequest| {
        service.open(&request.workspace)?;
        let session =
            service.active_session(&request.workspace).ok().map(|session| session.info.clone());
        Ok(pb::GetActiveSessionResponse { session })
    });
    routes.unary(open_session);
    routes.unary(|service, request: pb::LoadSessionRequest| {
        let session = Some(service.activate(&request.workspace, &request.r#ref)?);
        Ok(pb::LoadSessionResponse { session, branched: false })
    });
    routes.unary(|service, request: pb::RenameSessionRequest| {
        let info = &mut service.active_session(&request.workspace)?.info;
        info.title = request.title;
        Ok(pb::RenameSessionResponse { session: Some(info.clone()) })
    });
    routes.unary(|service, request: pb::MoveSessionRequest| {
        let dir = service.open(&request.workspace)?;
        let info = &mut service.session(&request.session_id)?.info;
        (info.moved_from, info.moved_at) =
            (std::mem::replace(&mut info.workspace, dir.clone()), info.message_count);
        Ok(pb::MoveSessionResponse { session: Some(service.activate(&dir, &request.session_id)?) })
    });
    routes.unary(|service, request: pb::GetUsageRequest| {
        let session = match request.session_id.as_str() {
            "" => service.active_session(&request.workspace)?,
            id => service.session(id)?,
        };
        Ok(pb::GetUsageResponse { usage: Some(session.usage), ..Default::default() })
    });
}

fn open_session(
    service: &mut Service,
    request: pb::OpenSessionRequest,
) -> Answer<pb::OpenSessionResponse> {
    let dir = service.open(&request.workspace)?;
    let mut newest_first = service.sessions.iter().rev().map(|session| &session.info);
    let found = match request.resume.as_str() {
        "" if !request.continue_latest => None,
        "" | "latest" => newest_first.find(|info| info.workspace == dir),
        id => newest_first.find(|info| info.id == id),
    };
    let (id, resumed) = match found {
        Some(info) => (info.id.clone(), true),
        None if request.resume.is_empty() => (service.create_session(&dir, ""), false),
        None => {
            return Err(Refusal::new(
                Reason::ResumeFailed,
                format!("there is no session {:?}", request.resume),
            ));
        }
    };
    Ok(pb::OpenSessionResponse { session: Some(service.activate(&dir, &id)?), resumed })
}

impl Service {
    pub(crate) fn transcript(&mut self, id: &str) -> Vec<pb::Message> {
        self.session(id).map(|session| session.info.messages.clone()).unwrap_or_default()
    }

    pub(super) fn create_session(&mut self, dir: &str, origin: &str) -> String {
        let id = format!("session-{}", self.next_id());
        self.touch_session(dir, &id).info.origin = origin.into();
        id
    }

    /// Marks a session as just changed. An unknown id is created, as the service checks none.
    pub(super) fn touch_session(&mut self, dir: &str, id: &str) -> &mut Session {
        let now = self.clock.timestamp();
        let index = self.sessions.iter().rposition(|session| session.info.id == id);
        let mut session = index.map(|index| self.sessions.remove(index)).unwrap_or_else(|| {
            let (id, workspace, agent) = (id.into(), dir.into(), AGENT.into());
            let info = pb::SessionInfo { id, workspace, agent, created: now, ..Default::default() };
            Session { info, usage: pb::Usage { priced: true, ..Default::default() } }
        });
        session.info.updated = now;
        self.sessions.push(session);
        self.sessions.last_mut().expect("one was just pushed")
    }

    pub(super) fn record(&mut self, dir: &str, id: &str, role: &str, kind: &str, text: &str) {
        let info = &mut self.touch_session(dir, id).info;
        if info.title.is_empty() {
            info.title = text.lines().next().unwrap_or_default().into();
        }
        info.messages.push(pb::Message {
            role: role.into(),
            kind: kind.into(),
            text: text.into(),
            time: info.updated,
        });
        info.message_count += 1;
    }

    fn session(&mut self, id: &str) -> Answer<&mut Session> {
        self.sessions.iter_mut().find(|session| session.info.id == id).ok_or_else(|| {
            Refusal::new(Reason::SessionNotFound, format!("there is no session {id:?}"))
                .with("ref", id)
        })
    }

    fn active_session(&mut self, workspace: &str) -> Answer<&mut Session> {
        let id = self.opened(workspace)?.active_session.clone();
        self.session(
            &id.ok_or_else(|| Refusal::new(Reason::NoActiveSession, "no session is active"))?,
        )
    }

    fn activate(&mut self, workspace: &str, id: &str) -> Answer<pb::SessionInfo> {
        let info = self.session(id)?.info.clone();
        self.opened(workspace)?.active_session = Some(id.into());
        Ok(info)
    }
}
