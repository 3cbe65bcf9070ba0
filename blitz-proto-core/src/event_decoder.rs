//! From a stream's messages to events.

use std::sync::Arc;

use crate::{
    Authored, Error, Event, Outcome, Rpc,
    pb::{self, turn_event::Kind},
    wire::Fields,
};

/// Decodes the messages of RunTurn, WatchBackground and WatchWorkerRun, which differ only in that
/// the first may carry a sequence number.
#[derive(Debug, Default)]
pub(crate) struct EventDecoder {
    /// Shared by a run of events, to save each an allocation.
    author: Arc<str>,
}

impl EventDecoder {
    /// Reads a text event in place, as nearly all events are text, and gives its sequence number.
    /// Anything else, and any encoding but the usual one, is for [`decode`](Self::decode).
    #[inline]
    pub(crate) fn plain_text(&mut self, message: &[u8]) -> Option<(u64, Box<Authored<pb::Text>>)> {
        let mut response = Fields::new(message);
        let mut event = Fields::new(response.bytes_if(1)?);
        let seq = response.varint_if(2).unwrap_or(0);
        let author = event.bytes_if(1).unwrap_or_default();
        let mut fields = Fields::new(event.bytes_if(3)?);
        let text = fields.bytes_if(1).unwrap_or_default();
        let mut flag = |number| fields.varint_if(number).is_some_and(|flag| flag != 0);
        let (partial, repeat, thought) = (flag(2), flag(3), flag(4));
        if !(response.is_empty() && event.is_empty() && fields.is_empty()) {
            return None;
        }
        if author != self.author.as_bytes() {
            self.author = str::from_utf8(author).ok()?.into();
        }
        let text = str::from_utf8(text).ok()?.to_owned();
        Some((seq, self.sign(pb::Text { text, partial, repeat, thought })))
    }

    /// Gives the sequence number and the event. A turn that failed is an error with its outcome.
    pub(crate) fn decode(&mut self, message: &[u8]) -> Result<(u64, Result<Event, Error>), Error> {
        let pb::RunTurnResponse { event, seq } = pb::RunTurnRequest::decode_response(message)?;
        let pb::TurnEvent { author, kind } = event.unwrap_or_default();
        if author != *self.author {
            self.author = author.into();
        }
        let event = match kind {
            Some(Kind::Accepted(_)) => Event::Accepted,
            Some(Kind::Text(text)) => Event::Text(self.sign(text)),
            Some(Kind::ToolCall(call)) => Event::ToolCall(self.sign(call)),
            Some(Kind::ToolResult(result)) => Event::ToolResult(self.sign(result)),
            Some(Kind::ApprovalRequest(request)) => Event::Approval(self.sign(request)),
            Some(Kind::Question(question)) => Event::Question(self.sign(question)),
            Some(Kind::Tasks(tasks)) => Event::Tasks(self.sign(tasks)),
            Some(Kind::Notice(notice)) => Event::Notice(self.sign(notice)),
            Some(Kind::FlowStep(step)) => Event::FlowStep(self.sign(step)),
            Some(Kind::ReflectDue(hint)) => Event::ReflectDue(self.sign(hint)),
            Some(Kind::ModelFile(file)) => Event::ModelFile(self.sign(file)),
            Some(Kind::Citations(citations)) => Event::Citations(self.sign(citations)),
            Some(Kind::Finished(finished)) => match Outcome::from_finished(finished) {
                (outcome, None) => Event::Finished(outcome.into()),
                (outcome, Some(error)) => return Ok((seq, Err(error.with_outcome(outcome)))),
            },
            None => Event::Unknown,
        };
        Ok((seq, Ok(event)))
    }

    #[inline]
    fn sign<T>(&self, record: T) -> Box<Authored<T>> {
        Box::new(Authored { author: Arc::clone(&self.author), record })
    }
}
