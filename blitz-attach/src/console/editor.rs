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

const USUAL_PROMPT: &str = "> ";

pub(crate) struct Editor {
    mode: Mode,
    history: Vec<String>,
    /// What has yet to be shown.
    output: String,
    /// Whether a line is a reply, which stays out of the history.
    asking: bool,
}

enum Mode {
    Editing(Box<Readline>, SharedWriter),
    /// The editor cannot hide what is typed, so it stands aside.
    Secret {
        keys: EventStream,
        prompt: String,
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
            asking: false,
        };
        editor.edit(USUAL_PROMPT)?;
        Ok(editor)
    }

    /// The editor can only put whole lines above itself, so a long one is broken between words.
    pub(super) fn write(&mut self, text: &str) {
        self.output += text;
        let width = terminal::size().map_or(80, |(columns, _)| usize::from(columns).max(20));
        let mut start = self.output.rfind('\n').map_or(0, |end| end + 1);
        while let Some((overflow, _)) = self.output[start..].char_indices().nth(width) {
            let end = start
                + self.output[start..][..overflow].rfind(' ').map_or(overflow, |space| space + 1);
            self.output.insert(end, '\n');
            start = end + 1;
        }
    }

    pub(super) fn end_line(&mut self) {
        if !self.output.is_empty() && !self.output.ends_with('\n') {
            self.output.push('\n');
        }
    }

    pub(super) fn set_prompt(&mut self, prompt: Option<Prompt>) -> io::Result<()> {
        let was_asking = mem::replace(&mut self.asking, prompt.is_some());
        match (prompt, &mut self.mode) {
            (None, _) if !was_asking => Ok(()),
            (Some(Prompt { text, secret: true }), _) => {
                self.suspend()?;
                terminal::enable_raw_mode()?;
                show(&text)?;
                self.mode =
                    Mode::Secret { keys: EventStream::new(), prompt: text, typed: String::new() };
                Ok(())
            }
            // A half-typed message survives. Only a whole word, and then Enter, replies.
            (prompt, Mode::Editing(readline, _)) => {
                let text = prompt.as_ref().map_or(USUAL_PROMPT, |prompt| &prompt.text);
                readline.update_prompt(text).map_err(io::Error::other)
            }
            (prompt, _) => self.edit(prompt.as_ref().map_or(USUAL_PROMPT, |prompt| &prompt.text)),
        }
    }

    pub(super) async fn input(&mut self) -> io::Result<Input> {
        self.show_whole_lines()?;
        match &mut self.mode {
            Mode::Editing(readline, _) => {
                Ok(match readline.readline().await.map_err(io::Error::other)? {
                    ReadlineEvent::Line(line) => {
                        if !self.asking && !line.trim().is_empty() {
                            readline.add_history_entry(line.clone());
                            self.history.push(line.clone());
                        }
                        Input::Line(line)
                    }
                    ReadlineEvent::Interrupted => Input::Interrupt,
                    ReadlineEvent::Eof => Input::End,
                })
            }
            Mode::Secret { keys, typed, .. } => read_secret(keys, typed).await,
            Mode::Suspended => Ok(Input::End),
        }
    }

    pub(super) fn suspend_for<T>(&mut self, program: impl FnOnce() -> T) -> io::Result<T> {
        self.suspend()?;
        let result = program();
        self.edit(USUAL_PROMPT).map(|()| result)
    }

    fn edit(&mut self, prompt: &str) -> io::Result<()> {
        self.suspend()?;
        let (mut readline, writer) = Readline::new(prompt.into()).map_err(io::Error::other)?;
        readline.set_history_entries(self.history.iter().cloned());
        self.mode = Mode::Editing(readline.into(), writer);
        Ok(())
    }

    fn show_whole_lines(&mut self) -> io::Result<()> {
        let Some(end) = self.output.rfind('\n') else { return Ok(()) };
        let lines: String = self.output.drain(..=end).collect();
        match &mut self.mode {
            Mode::Editing(_, writer) => writer.write_all(lines.as_bytes()),
            Mode::Secret { prompt, .. } => {
                show(&format!("{ERASE_LINE}{}{prompt}", lines.replace('\n', "\r\n")))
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
