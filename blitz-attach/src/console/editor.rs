//! The chat's line editor, with output scrolling above it.

use std::{
    io::{self, Write},
    mem,
};

use crossterm::{
    event::{Event, EventStream, KeyCode, KeyModifiers},
    terminal,
};
use futures_util::StreamExt;
use rustyline_async::{Readline, ReadlineEvent, SharedWriter};

use super::{Input, Prompt, plain::ERASE_LINE};
use crate::escape;

const USUAL_PROMPT: &str = "> ";

pub(crate) struct Editor {
    mode: Mode,
    history: Vec<String>,
    /// What has yet to be shown.
    output: String,
    /// Under any but the usual one, a line is a reply, which stays out of the history.
    prompt: String,
}

enum Mode {
    Editing(Box<Readline>, SharedWriter),
    /// The editor cannot hide what is typed, so it stands aside.
    Secret {
        keys: EventStream,
        typed: String,
    },
    Suspended,
}

impl Editor {
    pub(super) fn new() -> io::Result<Self> {
        let mut editor = Self {
            mode: Mode::Suspended,
            history: Vec::new(),
            output: String::new(),
            prompt: USUAL_PROMPT.into(),
        };
        editor.edit()?;
        Ok(editor)
    }

    /// The editor can only put whole lines above itself, so a long one is broken between words.
    pub(super) fn write(&mut self, text: &str) {
        self.output += text;
        let width = terminal::size().map_or(80, |(columns, _)| usize::from(columns).max(20));
        let open_line = self.output.split_off(self.output.rfind('\n').map_or(0, |end| end + 1));
        let mut rest = open_line.as_str();
        while let Some((overflow, _)) = rest.char_indices().nth(width) {
            let line;
            (line, rest) =
                rest.split_at(rest[..overflow].rfind(' ').map_or(overflow, |space| space + 1));
            self.output.extend([line, "\n"]);
        }
        self.output += rest;
    }

    pub(super) fn end_line(&mut self) {
        if !self.output.is_empty() && !self.output.ends_with('\n') {
            self.output.push('\n');
        }
    }

    pub(super) fn set_prompt(&mut self, prompt: Option<Prompt>) -> io::Result<()> {
        let Prompt { text, secret } =
            prompt.unwrap_or(Prompt { text: USUAL_PROMPT.into(), secret: false });
        self.prompt = text;
        match &mut self.mode {
            _ if secret => {
                self.suspend()?;
                terminal::enable_raw_mode()?;
                self.mode = Mode::Secret { keys: EventStream::new(), typed: String::new() };
                show(&self.prompt)
            }
            // A half-typed message survives. Only a whole word, and then Enter, replies.
            Mode::Editing(readline, _) => {
                readline.update_prompt(&self.prompt).map_err(io::Error::other)
            }
            Mode::Secret { .. } | Mode::Suspended => self.edit(),
        }
    }

    pub(super) async fn input(&mut self) -> io::Result<Input> {
        self.show_whole_lines()?;
        match &mut self.mode {
            Mode::Editing(readline, _) => {
                Ok(match readline.readline().await.map_err(io::Error::other)? {
                    ReadlineEvent::Line(line) => {
                        let echo = format!("{}{}\n", self.prompt, escape::exact(&line));
                        self.output.insert_str(0, &echo);
                        if self.prompt == USUAL_PROMPT && !line.trim().is_empty() {
                            readline.add_history_entry(line.clone());
                            self.history.push(line.clone());
                        }
                        Input::Line(line)
                    }
                    ReadlineEvent::Interrupted => Input::Interrupt,
                    ReadlineEvent::Eof => Input::End,
                })
            }
            Mode::Secret { keys, typed } => read_secret(keys, typed).await,
            Mode::Suspended => Ok(Input::End),
        }
    }

    pub(super) fn suspend_for<T>(&mut self, program: impl FnOnce() -> T) -> io::Result<T> {
        self.suspend()?;
        let result = program();
        self.edit().map(|()| result)
    }

    fn edit(&mut self) -> io::Result<()> {
        self.suspend()?;
        let (mut readline, writer) =
            Readline::new(self.prompt.clone()).map_err(io::Error::other)?;
        // Its own echo goes wrong for a line that wraps.
        readline.should_print_line_on(false, false);
        readline.set_history_entries(self.history.iter().cloned());
        self.mode = Mode::Editing(readline.into(), writer);
        Ok(())
    }

    fn show_whole_lines(&mut self) -> io::Result<()> {
        let Some(end) = self.output.rfind('\n') else { return Ok(()) };
        let lines: String = self.output.drain(..=end).collect();
        match &mut self.mode {
            Mode::Editing(_, writer) => writer.write_all(lines.as_bytes()),
            Mode::Secret { .. } => {
                show(&format!("{ERASE_LINE}{}{}", lines.replace('\n', "\r\n"), self.prompt))
            }
            Mode::Suspended => show(&lines),
        }
    }

    fn suspend(&mut self) -> io::Result<()> {
        self.end_line();
        self.show_whole_lines()?;
        if let Mode::Editing(readline, _) = &mut self.mode {
            readline.flush().map_err(io::Error::other)?;
        }
        if !matches!(mem::replace(&mut self.mode, Mode::Suspended), Mode::Suspended) {
            terminal::disable_raw_mode()?;
            show(ERASE_LINE)?;
        }
        Ok(())
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        // A terminal that is gone needs no restoring.
        let _ = self.suspend();
    }
}

async fn read_secret(keys: &mut EventStream, typed: &mut String) -> io::Result<Input> {
    while let Some(event) = keys.next().await {
        let Event::Key(key) = event? else { continue };
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => {
                return Ok(Input::Line(mem::take(typed)));
            }
            (KeyCode::Char('c'), true) => return Ok(Input::Interrupt),
            (KeyCode::Char('d'), true) => break,
            (KeyCode::Char('u'), true) => typed.clear(),
            (KeyCode::Char(c), false) => typed.push(c),
            (KeyCode::Backspace, _) => drop(typed.pop()),
            _ => {}
        }
    }
    Ok(Input::End)
}

fn show(text: &str) -> io::Result<()> {
    io::stdout().write_all(text.as_bytes())?;
    io::stdout().flush()
}
