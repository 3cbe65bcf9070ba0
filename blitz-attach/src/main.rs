//! A command-line front end for the Blitz coding agent. All protocol logic is in the library.

mod args;
mod chat;
mod console;
mod escape;
mod failure;
mod inspect;
mod oneshot;
mod report;
mod requests;
mod service;
mod table;
mod turn;
mod workers;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use clap::{CommandFactory, Parser};

use crate::{
    args::{Args, Command},
    failure::Failure,
};

fn main() -> ExitCode {
    let args = Args::parse();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.map_err(Failure::from).and_then(|runtime| runtime.block_on(run(args))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}

async fn run(args: Args) -> Result<(), Failure> {
    let target = &args.target;
    match &args.command {
        None if args.turn.prompt.is_none() && io::stdin().is_terminal() => chat::run(&args).await,
        None => oneshot::run(&args).await,
        Some(Command::Replay { tape }) => oneshot::replay(tape).await,
        Some(Command::Status(format)) => inspect::status(target, *format).await,
        Some(Command::Sessions { all, format }) => inspect::sessions(target, *all, *format).await,
        Some(Command::Models { providers, format }) => {
            inspect::models(target, providers, *format).await
        }
        Some(Command::Release) => inspect::release(target).await,
        Some(Command::Workers { action, format }) => workers::run(target, action, *format).await,
        Some(Command::Completions { shell }) => {
            // Writing straight to a closed pipe would panic.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "blitz-attach", &mut script);
            Ok(io::Write::write_all(&mut io::stdout(), &script)?)
        }
    }
}
