//! What to ask of the agent.

use std::time::Duration;

use crate::pb;

/// A prompt, and the terms on which it runs.
///
/// ```
/// # use {blitz_proto_core::Turn, std::time::Duration};
/// let turn = Turn::new("why is this slow?").plan().max_cost_usd(0.5).timeout(Duration::from_secs(90));
/// ```
///
/// There is no way to mark a turn as accepted, which skips the service's hooks. Only
/// [`Outcome::follow_up`](crate::Outcome::follow_up) does that, for text that has passed them.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Turn {
    pub(super) wire: pb::Turn,
    /// Messages to steer with as soon as the turn is accepted.
    pub(super) steers: Vec<String>,
}

impl Turn {
    /// A turn with this prompt and no limits.
    pub fn new(text: impl Into<String>) -> Self {
        Self { wire: pb::Turn { text: text.into(), ..Default::default() }, steers: Vec::new() }
    }

    /// Gives the model `prompt` in place of the text, which the transcript still shows.
    pub fn prompt(mut self, prompt: impl Into<String>) -> Self {
        self.wire.prompt = prompt.into();
        self
    }

    /// Blocks the tools that change anything.
    pub fn plan(mut self) -> Self {
        self.wire.plan = true;
        self
    }

    /// Blocks tools as [`plan`](Self::plan) does, under the name of another mode.
    pub fn read_only(mut self, mode: impl Into<String>) -> Self {
        self.wire.read_only = mode.into();
        self
    }

    /// Keeps the exchange out of the session. Such a turn cannot be steered.
    pub fn aside(mut self) -> Self {
        self.wire.aside = true;
        self
    }

    /// Treats the text as a slash command with its arguments.
    pub fn command(mut self) -> Self {
        self.wire.command = true;
        self
    }

    /// Attaches the [`Image`](pb::Image) with this id.
    pub fn image(mut self, id: impl Into<String>) -> Self {
        self.wire.image_ids.push(id.into());
        self
    }

    /// Attaches a page, a selection or a query's result.
    pub fn context(mut self, block: pb::ContextBlock) -> Self {
        self.wire.context.push(block);
        self
    }

    /// Lets this turn fetch `url` without asking.
    pub fn fetch_grant(mut self, url: impl Into<String>) -> Self {
        self.wire.fetch_grants.push(url.into());
        self
    }

    /// Limits the number of model calls. Zero is no limit.
    pub fn max_turns(mut self, calls: u32) -> Self {
        self.wire.max_turns = calls.try_into().unwrap_or(i32::MAX);
        self
    }

    /// Limits spending, if the model has a price. Zero is no limit.
    pub fn max_cost_usd(mut self, dollars: f64) -> Self {
        self.wire.max_cost_usd = dollars;
        self
    }

    /// Limits the time for which the service lets the turn run.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        // Go holds a duration as 63 bits of nanoseconds.
        self.wire.timeout = timeout.min(Duration::from_nanos(i64::MAX as u64)).try_into().ok();
        self
    }

    /// The prompt.
    pub fn text(&self) -> &str {
        &self.wire.text
    }

    /// The message to send where there is no steering. Messages held for that come after the text,
    /// and then all of it has to pass the hooks.
    pub fn into_message(mut self) -> pb::Turn {
        if !self.steers.is_empty() {
            self.steers.insert(0, self.wire.text);
            (self.wire.text, self.wire.accepted) = (self.steers.join("\n\n"), false);
        }
        self.wire
    }

    /// An empty turn under the same restrictions: a follow-up to a plan must not edit files.
    pub(super) fn terms(&self) -> pb::Turn {
        let pb::Turn { plan, max_turns, max_cost_usd, timeout, .. } = self.wire;
        let read_only = self.wire.read_only.clone();
        pb::Turn { plan, read_only, max_turns, max_cost_usd, timeout, ..Default::default() }
    }
}
