//! What a turn produced.

use crate::{Error, Turn, pb};

/// What a turn produced, whether it succeeded or not.
///
/// A steering message that the agent did not read and the service did not refuse is in exactly
/// one of `leftover`, `unsent` and `unconfirmed`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outcome {
    /// The answer, without thoughts. It repeats what the text events held. If the service never
    /// finished the turn, this is the first mebibyte or so of the answer text that arrived.
    pub output: String,
    /// The session's total usage before the turn.
    pub before: pb::Usage,
    /// The session's total usage after the turn.
    pub after: pb::Usage,
    /// Steering messages that the service recorded and the agent did not read.
    pub leftover: Vec<String>,
    /// Steering messages that were never sent.
    pub unsent: Vec<String>,
    /// Steering messages that the agent may or may not have read, because a connection failed or
    /// the turn was cancelled. Show them to the user: sending them again could repeat them.
    pub unconfirmed: Vec<String>,
    /// The restrictions that a follow-up inherits, or `None` if there is to be none.
    pub(super) terms: Option<pb::Turn>,
}

impl Outcome {
    /// What this turn used, as opposed to its session.
    pub fn usage(&self) -> pb::Usage {
        let (before, after) = (&self.before, &self.after);
        let tokens = |of: fn(&pb::Usage) -> i64| of(after).saturating_sub(of(before)).max(0);
        let count = |of: fn(&pb::Usage) -> i32| of(after).saturating_sub(of(before)).max(0);
        let unpriced = count(|usage| usage.unpriced);
        pb::Usage {
            calls: count(|usage| usage.calls),
            input: tokens(|usage| usage.input),
            cached: tokens(|usage| usage.cached),
            cache_write: tokens(|usage| usage.cache_write),
            output: tokens(|usage| usage.output),
            reasoning: tokens(|usage| usage.reasoning),
            last_prompt: after.last_prompt,
            cost_usd: (after.cost_usd - before.cost_usd).max(0.0),
            search_queries: count(|usage| usage.search_queries),
            search_cost_usd: (after.search_cost_usd - before.search_cost_usd).max(0.0),
            // A session's unpriced calls may all lie before this turn.
            priced: after.priced || (before.unpriced > 0 && unpriced == 0),
            unpriced,
        }
    }

    /// What this turn cost, searches included. It is a lower bound unless the usage is `priced`.
    pub fn cost_usd(&self) -> f64 {
        let usage = self.usage();
        usage.cost_usd + usage.search_cost_usd
    }

    /// The turn that gives the agent the messages that it has not seen, under this turn's limits
    /// and read-only mode. There is none if it saw them all, or if this turn was cancelled.
    ///
    /// Leftovers have passed the hooks, so they run as an accepted prompt. Unsent messages have
    /// not: they steer that turn, or are an ordinary prompt if there are no leftovers.
    pub fn follow_up(&self) -> Option<Turn> {
        let terms = self.terms.clone()?;
        let (messages, accepted, steers) = match (&self.leftover[..], &self.unsent[..]) {
            ([], []) => return None,
            ([], unsent) => (unsent, false, Vec::new()),
            (leftover, unsent) => (leftover, true, unsent.to_vec()),
        };
        Some(Turn { wire: pb::Turn { text: messages.join("\n\n"), accepted, ..terms }, steers })
    }

    pub(crate) fn from_finished(finished: pb::TurnFinished) -> (Self, Option<Error>) {
        let pb::TurnFinished { output, before, after, leftover, error } = finished;
        let before = before.unwrap_or_default();
        let after = after.unwrap_or(before);
        (Self { output, before, after, leftover, ..Default::default() }, error.map(Error::from))
    }
}
