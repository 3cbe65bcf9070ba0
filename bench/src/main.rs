//! Measures this client beside its peers. Start it with `bench/run`.
//!
//! Each measurement is a process of its own, so that its CPU time and memory are its alone.

mod canned;
mod clients;
mod extras;
mod harness;
mod table;

use std::path::PathBuf;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(name = "bench/run")]
struct Args {
    /// Take fewer samples, and leave out the slowest peers, memory, scaling and latency
    #[arg(long)]
    quick: bool,
    /// Print one JSON object in place of tables
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    role: Option<Role>,
}

#[derive(Subcommand)]
enum Role {
    /// Be the canned server, until stdin closes
    #[command(hide = true)]
    Serve { socket: PathBuf },
    /// Be one client, and print what it measured
    #[command(hide = true)]
    Client { name: String, socket: PathBuf, work: String, count: u64 },
}

fn main() {
    let args = Args::parse();
    match args.role {
        Some(Role::Serve { socket }) => canned::serve(&socket),
        Some(Role::Client { name, socket, work, count }) => {
            clients::run(&name, clients::Job { socket, work, count })
        }
        None => {
            let servers = harness::Servers::start();
            let mut results = table::run(&servers, args.quick, !args.json);
            if !args.quick {
                results["extras"] = extras::run(&servers, !args.json);
            }
            if args.json {
                println!("{results}");
            }
        }
    }
}
