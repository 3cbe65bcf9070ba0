//! A stand-in for `blitzd`, against which front ends in any language can test.

use std::{
    io,
    path::PathBuf,
    process::ExitCode,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use blitz_transport_mock::{Mock, Server, demo, pb, socket::Socket};
use clap::Parser;

/// Serves a mock Blitz service on a Unix socket. Every turn is the same short demo.
#[derive(Parser)]
#[command(name = "blitz-mockd", version)]
struct Args {
    /// The socket to listen on
    #[arg(long, value_name = "PATH")]
    socket: PathBuf,
    /// Exit after this long without a call, such as 15m0s
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    idle_exit: Option<Duration>,
    /// Exit when stdin closes
    #[arg(long)]
    exit_with_stdin: bool,
    /// The model's name to report
    #[arg(long, default_value = "mock-1")]
    model: String,
    /// Accepted as blitzd does, and ignored
    #[arg(long, aliases = ["agent", "agency", "plugin-dir", "add-dir", "session-dir", "append-system-prompt-file"])]
    config: Vec<String>,
    /// Accepted as blitzd does, and ignored
    #[arg(long)]
    trust_project: bool,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let mock = Mock::with_script(demo);
    mock.set_model(pb::GetModelResponse {
        name: args.model,
        provider: "mock".into(),
        ..Default::default()
    });
    mock.use_real_folders();
    mock.follow_real_time();
    let socket = Socket::new(&args.socket).map_err(io::Error::other);
    let server = match socket.and_then(|socket| Server::start(&mock, socket.path())) {
        Ok(server) => Arc::new(server),
        Err(cause) => {
            eprintln!("blitz-mockd: cannot listen on {:?}: {cause}", args.socket);
            return ExitCode::from(2);
        }
    };

    let (exit, exiting) = mpsc::channel();
    if let Some(idle) = args.idle_exit {
        let (server, exit) = (Arc::clone(&server), exit.clone());
        thread::spawn(move || {
            server.wait_until_idle_for(idle);
            exit.send(())
        });
    }
    if args.exit_with_stdin {
        let exit = exit.clone();
        thread::spawn(move || {
            // A stdin that fails is as good as closed.
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            exit.send(())
        });
    }
    exiting.recv().expect("this thread keeps a sender");
    // The idle watcher may still hold the server, so its destructor may not run.
    let _ = std::fs::remove_file(server.path());
    ExitCode::SUCCESS
}
