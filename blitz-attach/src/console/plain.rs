//! Output for one prompt: stdout for the answer, and stderr for the rest.

use std::{
    env,
    io::{self, BufRead, BufWriter, IsTerminal, Read, Stdout, Write},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use nix::sys::termios::{self, FlushArg, LocalFlags, SetArg, Termios};
use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    sync::mpsc,
};

use super::{DIM, Input, Prompt, paint, to_stderr};
use crate::escape;

pub(super) const ERASE_LINE: &str = "\r\x1b[2K";
const SPINNER: [&str; 4] = ["-", "\\", "|", "/"];
const TICK: Duration = Duration::from_millis(120);
const MAX_LINE: u64 = 1 << 20;

/// Whether the spinner is on the screen, where a warning from anywhere may have to erase it.
static SPINNING: AtomicBool = AtomicBool::new(false);

pub(super) fn take_spinner() -> bool {
    SPINNING.swap(false, Relaxed)
}

pub(crate) struct Plain {
    stdout: BufWriter<Stdout>,
    stdout_is_terminal: bool,
    animate: bool,
    frame: usize,
    /// Whether the answer's last line is unfinished.
    answer_open: bool,
    prompt: Option<Prompt>,
    prompt_on_screen: bool,
    /// The terminal's settings, while its echo is off.
    echoing: Option<Termios>,
    lines: Option<mpsc::Receiver<String>>,
    interrupts: Signal,
}

impl Plain {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self {
            stdout: BufWriter::new(io::stdout()),
            stdout_is_terminal: io::stdout().is_terminal(),
            animate: io::stderr().is_terminal()
                && env::var_os("TERM").is_none_or(|term| term != "dumb"),
            frame: 0,
            answer_open: false,
            prompt: None,
            prompt_on_screen: false,
            echoing: None,
            lines: None,
            interrupts: signal(SignalKind::interrupt())?,
        })
    }

    pub(super) fn answer(&mut self, text: &str) -> io::Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        self.answer_open = !text.ends_with('\n');
        if !self.stdout_is_terminal {
            return self.stdout.write_all(text.as_bytes());
        }
        self.make_way();
        self.stdout.write_all(escape::prose(text).as_bytes())
    }

    pub(super) fn end_answer(&mut self) -> io::Result<()> {
        if self.answer_open {
            self.answer("\n")?;
        }
        self.make_way();
        self.flush()
    }

    pub(super) fn status(&mut self, lines: &str) -> io::Result<()> {
        self.start_line()?;
        to_stderr(&format!("{lines}\n"));
        Ok(())
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }

    pub(super) fn set_prompt(&mut self, prompt: Option<Prompt>) -> io::Result<()> {
        self.make_way();
        if let Some(settings) = self.echoing.take() {
            termios::tcsetattr(io::stdin(), SetArg::TCSAFLUSH, &settings)?;
        }
        self.prompt = prompt;
        let Some(prompt) = &self.prompt else { return Ok(()) };
        let lines = self.lines.get_or_insert_with(read_lines);
        if io::stdin().is_terminal() {
            // What was typed before the request appeared is no reply to it.
            termios::tcflush(io::stdin(), FlushArg::TCIFLUSH)?;
            while lines.try_recv().is_ok() {}
            if prompt.secret {
                let mut silent = self.echoing.insert(termios::tcgetattr(io::stdin())?).clone();
                silent.local_flags.remove(LocalFlags::ECHO);
                termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &silent)?;
            }
        }
        self.draw()
    }

    pub(super) async fn input(&mut self) -> io::Result<Input> {
        loop {
            let redraw = if self.prompt.is_some() { !self.prompt_on_screen } else { self.animate };
            let lines = self.lines.as_mut().filter(|_| self.prompt.is_some());
            tokio::select! {
                biased;
                _ = self.interrupts.recv() => return Ok(Input::Interrupt),
                Some(line) = async { Some(lines?.recv().await) } => {
                    // An echoed Enter has moved on from the prompt's line.
                    self.prompt_on_screen &= line.is_none() || self.echoing.is_some() || !io::stdin().is_terminal();
                    self.make_way();
                    return Ok(line.map_or(Input::End, Input::Line));
                }
                () = tokio::time::sleep(TICK), if redraw => self.draw()?,
            }
        }
    }

    fn draw(&mut self) -> io::Result<()> {
        if let Some(text) = self.prompt.as_ref().map(|prompt| prompt.text.clone()) {
            self.start_line()?;
            to_stderr(&text);
            self.prompt_on_screen = true;
        } else if !(self.answer_open && self.stdout_is_terminal) {
            self.frame = (self.frame + 1) % SPINNER.len();
            to_stderr(&paint(DIM, &format!("{} working", SPINNER[self.frame])));
            SPINNING.store(true, Relaxed);
        }
        Ok(())
    }

    /// Gets the cursor off the spinner or the prompt.
    fn make_way(&mut self) {
        to_stderr(if std::mem::take(&mut self.prompt_on_screen) { "\n" } else { "" });
    }

    fn start_line(&mut self) -> io::Result<()> {
        self.make_way();
        // Whatever the agent says next starts a line too.
        if self.answer_open && self.stdout_is_terminal {
            self.answer("\n")?;
        }
        self.flush()
    }
}

impl Drop for Plain {
    fn drop(&mut self) {
        // Restores the echo. A terminal that is gone needs nothing.
        let _ = self.set_prompt(None);
    }
}

/// Reading stdin blocks, and cannot be cancelled, so a thread does it.
fn read_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(64);
    thread::spawn(move || {
        let mut line = Vec::new();
        while io::stdin()
            .lock()
            .take(MAX_LINE)
            .read_until(b'\n', &mut line)
            .is_ok_and(|len| len > 0)
        {
            if sender
                .blocking_send(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).into())
                .is_err()
            {
                return;
            }
            line.clear();
        }
    });
    lines
}
