//! A conversation on a terminal.

use std::{
    env,
    io::{self, IsTerminal},
    os::unix::process::ExitStatusExt,
    process::Command,
};

use blitz_transport_tokio::{Remote, Turn};

use crate::{
    args::{Approve, Args, OutputFormat},
    console::{Console, DIM, Input, Prompt, YELLOW, paint},
    escape,
    failure::Failure,
    report::Report,
    requests::Policy,
    service,
    turn::Conversation,
};

const HELP: &str = "Type while the agent works to steer it. Ctrl-C cancels a turn, !COMMAND runs here, Ctrl-D exits.";

pub(crate) async fn run(args: &Args) -> Result<(), Failure> {
    if args.record.is_some()
        || args.turn.output_format != OutputFormat::Text
        || !io::stdout().is_terminal()
    {
        return Err(Failure::usage("a chat only prints text to a terminal: give a prompt with -p"));
    }
    let (images, policy) =
        (service::read_images(args)?, Policy::Live(args.approve.unwrap_or(Approve::Ask)));
    let opening = async {
        let (client, private) = service::for_turns(args).await?;
        let remote = client.attach(&args.target.dir).await?;
        Ok((Conversation::open(remote, &args.turn, images, policy).await?, private))
    };
    let (mut conversation, _private) = Console::plain()?.interruptible(opening).await?;

    let mut console = Console::chat()?;
    console.status(&paint(DIM, HELP))?;
    loop {
        let line = match conversation.idle(&mut console).await? {
            Input::Line(line) => line,
            Input::Interrupt => {
                console.status(&paint(DIM, HELP))?;
                continue;
            }
            Input::End => break,
        };
        match line.trim() {
            "" => {}
            "/exit" | "/quit" => break,
            line if line.starts_with('!') => {
                shell(&conversation.remote, line[1..].trim(), &mut console).await?
            }
            line if is_slash_command(line) => {
                converse(&mut conversation, args.turn.turn(line).command(), &mut console).await?
            }
            line => converse(&mut conversation, args.turn.turn(line), &mut console).await?,
        }
    }
    leave(&conversation.remote, &mut console).await
}

/// A prompt may well start with a path.
fn is_slash_command(line: &str) -> bool {
    let word = line.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
    word.is_some_and(|name| !name.is_empty() && !name.contains(['/', '.']))
}

/// Runs a turn, and then any that carry the messages that it did not read.
async fn converse(
    conversation: &mut Conversation,
    first: Turn,
    console: &mut Console,
) -> io::Result<()> {
    let mut next = Some(first);
    while let Some(turn) = next {
        let mut report = Report::new(OutputFormat::Text);
        let (outcome, failure) = conversation.run(turn, &mut report, console).await?;
        report.result(&outcome, failure.as_ref(), 0, console)?;
        if let Some(failure) = failure {
            console.status(&failure.line())?;
        }
        next = outcome.follow_up();
        let dropped = outcome.leftover.iter().chain(&outcome.unsent).filter(|_| next.is_none());
        for text in dropped.chain(&outcome.unconfirmed) {
            console.status(&paint(
                YELLOW,
                &format!("The agent may not have seen: {}", escape::exact(text)),
            ))?;
        }
    }
    Ok(())
}

async fn shell(remote: &Remote, command: &str, console: &mut Console) -> io::Result<()> {
    let shell = env::var_os("SHELL").unwrap_or_else(|| "sh".into());
    let status = console.lend_terminal(|| {
        Command::new(shell).args(["-c", command]).current_dir(remote.dir()).status()
    })?;
    let result =
        status.map(|status| status.code().unwrap_or(128 + status.signal().unwrap_or_default()));
    let result = result.map_err(|cause| cause.to_string());
    match &result {
        Ok(0) => {}
        Ok(code) => console.status(&paint(DIM, &format!("exit code {code}")))?,
        Err(why) => console.status(&paint(YELLOW, &format!("cannot run the shell: {why}")))?,
    }
    remote.audit_shell(command, result).await;
    Ok(())
}

async fn leave(remote: &Remote, console: &mut Console) -> Result<(), Failure> {
    let processes = remote.processes();
    let running = console.interruptible(async { Ok(processes.running().await) }).await?;
    if running.is_empty() {
        return Ok(());
    }
    for process in running {
        console.status(&format!("Still running: {}", escape::exact(&process.command)))?;
    }
    console.set_prompt(Some(Prompt {
        text: "[w]ait for them, [S]top them or [l]eave them? ".into(),
        secret: false,
    }))?;
    let choice = loop {
        let Input::Line(line) = console.input().await? else { break 's' };
        if let choice @ ('w' | 's' | 'l') =
            line.trim().chars().next().unwrap_or('s').to_ascii_lowercase()
        {
            break choice;
        }
    };
    console.set_prompt(None)?;
    if choice == 'w' {
        console.status(&paint(DIM, "Waiting. Ctrl-C stops them."))?;
        // If waiting fails or is interrupted, stopping follows.
        let _ = console.interruptible(async { Ok(processes.wait_all().await?) }).await;
    }
    if choice == 'l' { Ok(()) } else { Ok(processes.shutdown().await?) }
}
