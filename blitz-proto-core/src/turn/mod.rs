//! A turn: the prompt that starts it, the machine that runs it, and its outcome.

mod machine;
mod outcome;
mod prompt;
mod resume;
mod steers;
mod stop;

pub use self::{machine::TurnMachine, outcome::Outcome, prompt::Turn};
