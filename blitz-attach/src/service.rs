//! Reaching the service that the arguments name.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::Path,
};

use blitz_transport_mock::{Mock, demo};
use blitz_transport_tokio::{
    Builder, Client, Options, PrivateOptions, PrivateService, connect::Limits, pb, socket::Socket,
};

use crate::{
    args::{Args, Private, Target},
    console::{self, DIM, paint},
    escape,
    failure::Failure,
};

const MAX_TEXT: usize = 10 << 20;

pub(crate) fn options() -> Options {
    Options::default().on_warning(|warning| console::warn(&warning.to_string()))
}

pub(crate) fn socket(target: &Target) -> Result<Socket, Failure> {
    let socket = target.socket.as_ref().map_or_else(Socket::shared, Socket::new)?;
    Ok(target.socket_owner.into_iter().fold(socket, Socket::served_by))
}

/// The shared service, as it is.
pub(crate) fn running(target: &Target) -> Result<Client, Failure> {
    if !target.demo {
        return Ok(builder(target)?.client()?);
    }
    aside("This is a demo: the agent follows a script, and nothing is run or changed.");
    Ok(Client::new(Mock::with_script(demo), options()))
}

/// The shared service, started if need be.
pub(crate) async fn shared(target: &Target) -> Result<Client, Failure> {
    if target.demo { running(target) } else { Ok(builder(target)?.start_shared().await?) }
}

/// The service for a conversation. A private one lasts as long as its handle.
pub(crate) async fn for_turns(args: &Args) -> Result<(Client, Option<PrivateService>), Failure> {
    let target = &args.target;
    if args.private == Private::default() {
        let client = shared(target).await?;
        if !target.demo && io::stderr().is_terminal() {
            let path = escape::exact(&socket(target)?.path().to_string_lossy());
            aside(&format!("Attached to the Blitz service at {path}"));
        }
        return Ok((client, None));
    }
    if target.demo {
        return Err(Failure::usage(
            "--demo starts no service, so it takes no private service's flags",
        ));
    }
    let (remote, service) =
        builder(target)?.attach_private(&target.dir, private_options(&args.private)?).await?;
    Ok((remote.client(), Some(service)))
}

/// The files to upload, read before anything is started.
pub(crate) fn read_images(args: &Args) -> Result<Vec<pb::AddImageRequest>, Failure> {
    let read = |path: &Path| {
        let data =
            read_limited(&format!("{path:?}"), File::open(path), Limits::default().send)?.into();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(pb::AddImageRequest { name, data, ..Default::default() })
    };
    args.images.iter().map(|path| read(path)).collect()
}

pub(crate) fn read_text(name: &str, source: io::Result<impl Read>) -> Result<String, Failure> {
    let text = String::from_utf8(read_limited(name, source, MAX_TEXT)?)
        .ok()
        .filter(|text| !text.contains('\0'));
    let text =
        text.ok_or_else(|| Failure::usage(format!("{name} is not UTF-8 text: convert it")))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn read_limited(
    name: &str,
    source: io::Result<impl Read>,
    limit: usize,
) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    let read = source.and_then(|source| source.take(limit as u64 + 1).read_to_end(&mut bytes));
    match read.map_err(|cause| Failure::usage(format!("cannot read {name}: {cause}")))? {
        len if len > limit => {
            Err(Failure::usage(format!("{name} exceeds the limit of {} MiB", limit >> 20)))
        }
        _ => Ok(bytes),
    }
}

fn builder(target: &Target) -> Result<Builder, Failure> {
    let builder = blitz_transport_tokio::builder().socket(socket(target)?).options(options());
    Ok(target.blitzd.iter().fold(builder, Builder::program))
}

fn private_options(private: &Private) -> Result<PrivateOptions, Failure> {
    let file = private.append_system_prompt_file.as_ref();
    let from_file =
        file.map(|path| read_text(&format!("{path:?}"), File::open(path))).transpose()?;
    let mut options = PrivateOptions::default();
    options.model.clone_from(&private.model);
    options.agent.clone_from(&private.agent);
    options.agency.clone_from(&private.agency);
    options.plugin_dirs.clone_from(&private.plugin_dir);
    options.add_dirs.clone_from(&private.add_dir);
    options.trust_project = private.trust_project;
    options.discard_sessions = private.no_session_persistence;
    options.append_system_prompt = from_file.or_else(|| private.append_system_prompt.clone());
    Ok(options)
}

fn aside(text: &str) {
    console::to_stderr(&(paint(DIM, text) + "\n"));
}
