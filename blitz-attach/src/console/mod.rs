//! The terminal, or whatever stands in its place.

mod editor;
mod plain;

use std::{
    io::{self, Write},
    sync::LazyLock,
};

use anstyle::{AnsiColor, Style};
use serde_json::Value;

use self::{editor::Editor, plain::Plain};
use crate::{
    escape,
    failure::{Failure, INTERRUPTED},
};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();

pub(crate) enum Console {
    Plain(Box<Plain>),
    Chat(Box<Editor>),
}

pub(crate) enum Input {
    Line(String),
    Interrupt,
    End,
}

pub(crate) struct Prompt {
    pub(crate) text: String,
    pub(crate) secret: bool,
}

impl Console {
    /// Answers go to stdout and the rest to stderr, and stdin is read only for a prompt.
    pub(crate) fn plain() -> io::Result<Self> {
        Plain::new().map(|plain| Self::Plain(plain.into()))
    }

    /// A line can be edited at any time, beneath the output.
    pub(crate) fn chat() -> io::Result<Self> {
        Editor::new().map(|editor| Self::Chat(editor.into()))
    }

    pub(crate) fn is_chat(&self) -> bool {
        matches!(self, Self::Chat(_))
    }

    /// Adds to the answer. A terminal gets it escaped, and anything else gets it as it is.
    pub(crate) fn answer(&mut self, text: &str) -> io::Result<()> {
        match self {
            Self::Plain(plain) => plain.answer(text)?,
            Self::Chat(editor) => editor.write(&escape::prose(text)),
        }
        Ok(())
    }

    pub(crate) fn json(&mut self, json: &Value) -> io::Result<()> {
        self.answer(&(escape::json(&json.to_string()) + "\n"))
    }

    /// Ends the answer's last line, if it is open.
    pub(crate) fn end_answer(&mut self) -> io::Result<()> {
        match self {
            Self::Plain(plain) => plain.end_answer()?,
            Self::Chat(editor) => editor.end_line(),
        }
        Ok(())
    }

    /// Shows lines that are no part of the answer. They are escaped already.
    pub(crate) fn status(&mut self, lines: &str) -> io::Result<()> {
        match self {
            Self::Plain(plain) => plain.status(lines)?,
            Self::Chat(editor) => {
                editor.end_line();
                editor.write(&format!("{lines}\n"));
            }
        }
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        if let Self::Plain(plain) = self { plain.flush() } else { Ok(()) }
    }

    /// Asks for a line, or stops asking.
    pub(crate) fn set_prompt(&mut self, prompt: Option<Prompt>) -> io::Result<()> {
        match self {
            Self::Plain(plain) => plain.set_prompt(prompt),
            Self::Chat(editor) => editor.set_prompt(prompt),
        }
    }

    /// Waits for the user. This is cancel safe.
    pub(crate) async fn input(&mut self) -> io::Result<Input> {
        match self {
            Self::Plain(plain) => plain.input().await,
            Self::Chat(editor) => editor.input().await,
        }
    }

    /// Does `work`, unless the user presses Ctrl-C first.
    pub(crate) async fn interruptible<T>(
        &mut self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        tokio::pin!(work);
        loop {
            tokio::select! {
                biased;
                result = &mut work => return result,
                input = self.input() => if matches!(input?, Input::Interrupt) {
                    return Err(Failure::new(INTERRUPTED, "interrupted"));
                },
            }
        }
    }

    /// Gives the terminal, in its ordinary mode, to another program.
    pub(crate) fn lend_terminal<T>(&mut self, program: impl FnOnce() -> T) -> io::Result<T> {
        match self {
            Self::Plain(_) => Ok(program()),
            Self::Chat(editor) => editor.suspend_for(program),
        }
    }
}

/// Styles text for stderr, unless NO_COLOR or the lack of a terminal says not to.
pub(crate) fn paint(style: Style, text: &str) -> String {
    static COLOUR: LazyLock<bool> = LazyLock::new(|| {
        anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never
    });
    if *COLOUR { format!("{style}{text}{style:#}") } else { text.into() }
}

pub(crate) fn warn(text: &str) {
    to_stderr(&format!("{} {}\n", paint(YELLOW, "warning:"), escape::prose(text)));
}

/// Writes from anywhere, over the spinner or the line being edited.
pub(crate) fn to_stderr(text: &str) {
    let raw = crossterm::terminal::is_raw_mode_enabled().unwrap_or_default();
    let text = if raw { text.replace('\n', "\r\n") } else { text.into() };
    let erase = if raw || plain::take_spinner() { plain::ERASE_LINE } else { "" };
    // If stderr is gone, there is nowhere to say so.
    let _ = write!(io::stderr(), "{erase}{text}");
}
