//! The subcommands that look at the service, or release a workspace.

use blitz_transport_tokio::pb;
use serde_json::json;

use crate::{
    args::{Format, Target},
    console,
    failure::Failure,
    service, table,
};

pub(crate) async fn status(target: &Target, format: Format) -> Result<(), Failure> {
    let client = service::running(target)?;
    let info = client.call(pb::GetServiceInfoRequest {}).await?;
    if info.replaced {
        console::warn("blitzd has been replaced on disk: restart it to use the new version");
    }
    let socket = (!target.demo).then(|| service::socket(target)).transpose()?;
    let status = json!({
        "socket": socket.as_ref().map(|socket| socket.path().to_string_lossy()),
        "version": info.version,
        "pid": info.pid,
        "started": table::time(info.started),
        "executable": info.executable,
        "replaced": info.replaced,
        "workspaces": client.call(pb::ListWorkspacesRequest {}).await?.workspaces,
    });
    Ok(table::print_one(format, &["socket", "version", "pid", "started", "workspaces"], &status)?)
}

pub(crate) async fn sessions(target: &Target, all: bool, format: Format) -> Result<(), Failure> {
    let remote = service::shared(target).await?.attach(&target.dir).await?;
    let rows = remote.list_sessions(all).await?.into_iter().map(|session| {
        json!({
            "id": session.id,
            "updated": table::time(session.updated),
            "messages": session.message_count,
            "title": session.title,
            "agent": session.agent,
            "workspace": session.workspace,
        })
    });
    let columns = ["id", "updated", "messages", "title", "workspace"];
    Ok(table::print(format, &columns[..if all { 5 } else { 4 }], rows.collect())?)
}

pub(crate) async fn models(
    target: &Target,
    providers: &[String],
    format: Format,
) -> Result<(), Failure> {
    let names: Vec<_> = providers.iter().map(String::as_str).collect();
    let listed = service::shared(target).await?.settings().list_models(&names).await?;
    let mut rows = Vec::new();
    for provider in listed.providers {
        if !provider.error.is_empty() {
            console::warn(&format!(
                "could not list the models of {}: {}",
                provider.provider, provider.error
            ));
        }
        // An older service gives the ids alone.
        rows.extend(provider.ids.iter().enumerate().map(|(index, id)| {
            let priced = provider.models.get(index).filter(|model| model.has_price);
            json!({
                "provider": provider.provider,
                "model": id,
                "input_usd_per_mtok": priced.map(|model| model.input_per_mtok),
                "output_usd_per_mtok": priced.map(|model| model.output_per_mtok),
            })
        }));
    }
    Ok(table::print(
        format,
        &["provider", "model", "input_usd_per_mtok", "output_usd_per_mtok"],
        rows,
    )?)
}

pub(crate) async fn release(target: &Target) -> Result<(), Failure> {
    service::running(target)?.release(&target.dir).await?;
    console::to_stderr("The workspace is released.\n");
    Ok(())
}
