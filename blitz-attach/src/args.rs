//! The command line.

use std::{path::PathBuf, time::Duration};

use blitz_transport_tokio::Turn;
use clap::{Parser, Subcommand, ValueEnum};
use serde::{Deserialize, Serialize};

/// Talks to the Blitz coding agent: one prompt with -p or on stdin, and otherwise a chat.
#[derive(Parser)]
#[command(
    name = "blitz-attach",
    version,
    after_help = "Exit codes: 0 success, 1 failure, 2 usage, 3 a limit was reached, \
                  4 the prompt was blocked, 130 interrupted."
)]
pub(crate) struct Args {
    #[command(flatten)]
    pub(crate) turn: TurnArgs,
    /// What to do with approval requests [default: ask on a terminal, deny elsewhere]
    #[arg(long, value_name = "POLICY")]
    pub(crate) approve: Option<Approve>,
    /// Attach a file to the first prompt
    #[arg(long = "image", value_name = "FILE")]
    pub(crate) images: Vec<PathBuf>,
    /// Record the conversation, for `replay`
    #[arg(long, value_name = "FILE")]
    pub(crate) record: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) target: Target,
    #[command(flatten)]
    pub(crate) private: Private,
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
}

/// What decides the requests and the output of a turn. Tapes keep this, so a new field needs a default.
#[derive(clap::Args, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TurnArgs {
    /// Run this prompt and exit; - reads it from stdin
    #[arg(short, long, allow_hyphen_values = true)]
    #[serde(skip)]
    pub(crate) prompt: Option<String>,
    /// What to print on stdout
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub(crate) output_format: OutputFormat,
    /// Resume a session, by its id or a snapshot's name
    #[arg(short, long, value_name = "SESSION", num_args = 0..=1, default_missing_value = "latest")]
    pub(crate) resume: Option<String>,
    /// Continue the workspace's latest session
    #[arg(short = 'C', long = "continue", conflicts_with = "resume")]
    pub(crate) continue_latest: bool,
    /// Block the tools that change anything
    #[arg(long)]
    plan: bool,
    /// Stop a turn after this many model calls
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_turns: Option<u32>,
    /// Stop a turn after it has cost this much
    #[arg(long, value_name = "DOLLARS", value_parser = positive_number)]
    max_cost_usd: Option<f64>,
    /// Stop a turn after this long, such as 90s or 10m
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    timeout: Option<Duration>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Service")]
pub(crate) struct Target {
    /// The workspace
    #[arg(short, long, global = true, default_value = ".")]
    pub(crate) dir: PathBuf,
    /// The shared service's socket [default: $BLITZ_SOCKET, or ~/.blitz/run/blitz.sock]
    #[arg(long, global = true, value_name = "PATH")]
    pub(crate) socket: Option<PathBuf>,
    /// Trust this user to serve the socket, in place of you
    #[arg(long, global = true, value_name = "UID")]
    pub(crate) socket_owner: Option<u32>,
    /// The program to start if no service answers [default: blitzd, beside this one or on PATH]
    #[arg(long, global = true, value_name = "PATH")]
    pub(crate) blitzd: Option<PathBuf>,
    /// Talk to a scripted stand-in, which needs no service and touches no file
    #[arg(long, global = true, conflicts_with = "socket")]
    pub(crate) demo: bool,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Private service (any of these starts one)")]
pub(crate) struct Private {
    /// Start a service for this run alone
    #[arg(long)]
    local: bool,
    /// The model to use
    #[arg(long)]
    pub(crate) model: Option<String>,
    /// The agent to use
    #[arg(long)]
    pub(crate) agent: Option<String>,
    /// The agency level
    #[arg(long, value_name = "LEVEL")]
    pub(crate) agency: Option<String>,
    /// Trust the project's settings
    #[arg(long)]
    pub(crate) trust_project: bool,
    /// Load plugins from this folder
    #[arg(long, value_name = "DIR")]
    pub(crate) plugin_dir: Vec<PathBuf>,
    /// Let the agent use this folder too
    #[arg(long, value_name = "DIR")]
    pub(crate) add_dir: Vec<PathBuf>,
    /// Add this to the system prompt
    #[arg(long, value_name = "TEXT")]
    pub(crate) append_system_prompt: Option<String>,
    /// Add this file's text to the system prompt
    #[arg(long, value_name = "FILE", conflicts_with = "append_system_prompt")]
    pub(crate) append_system_prompt_file: Option<PathBuf>,
    /// Keep no session after exiting
    #[arg(long)]
    pub(crate) no_session_persistence: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Describe the shared service, without starting it
    Status(Format),
    /// List the workspace's sessions
    Sessions {
        /// Those of every workspace
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        format: Format,
    },
    /// List models and their prices
    Models {
        /// Only these providers [default: the configured ones]
        providers: Vec<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Have the shared service close the workspace
    Release,
    /// Manage the workspace's scheduled agents
    Workers {
        #[command(subcommand)]
        action: WorkerAction,
        #[command(flatten)]
        format: Format,
    },
    /// Play a tape made with --record, needing no service
    Replay { tape: PathBuf },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub(crate) enum WorkerAction {
    /// List the workers
    List,
    /// Run a worker now and follow it; Ctrl-C stops the run
    Run { name: String },
    /// Stop a run, by its id or its worker's name
    Stop { run: String },
    /// Let a worker run on its schedule
    Enable {
        name: String,
        /// Only if it still has this hash, from `workers list --json`
        #[arg(long)]
        hash: Option<String>,
    },
    /// Keep a worker from running
    Disable { name: String },
}

#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Format {
    /// Print JSON in place of a table
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
pub(crate) enum Approve {
    /// Ask on stdin
    Ask,
    /// Deny them all
    Deny,
    /// Allow each once, but deny those that a rule or the reviewer reserves for a person
    Once,
}

#[derive(ValueEnum, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OutputFormat {
    /// The answer
    #[default]
    Text,
    /// One object, at the end
    Json,
    /// One object to a line, as things happen
    StreamJson,
}

impl TurnArgs {
    pub(crate) fn turn(&self, text: &str) -> Turn {
        let turn = Turn::new(text).max_turns(self.max_turns.unwrap_or(0));
        let turn = turn.max_cost_usd(self.max_cost_usd.unwrap_or(0.0));
        let turn = if self.plan { turn.plan() } else { turn };
        self.timeout.into_iter().fold(turn, Turn::timeout)
    }
}

/// The service reads zero as no limit, which is the opposite of what was meant.
fn positive_number(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|n: &f64| n.is_finite() && *n > 0.0)
        .ok_or("it must be a number above zero")
}

fn positive_duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).map_err(|why| why.to_string())?;
    if duration.is_zero() { Err("it must be above zero".into()) } else { Ok(duration) }
}
