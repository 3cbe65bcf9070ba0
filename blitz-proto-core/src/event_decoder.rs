//! From a stream's messages to events.

use std::sync::Arc;

use crate::{
    Authored, Error, Event, Outcome, Rpc,
    pb::{self, turn_event::Kind},
    wire::{Field, Fields},
};

/// Decodes the messages of RunTurn, WatchBackground and WatchWorkerRun, which differ only in that
/// the first may carry a sequence number.
#[derive(Debug, Default)]
pub(crate) struct EventDecoder {
    /// Shared by a run of events, to save each an allocation.
    author: Arc<str>,
}

impl EventDecoder {
    /// Gives the sequence number and the event. A turn that failed is an error with its outcome.
    #[inline]
    pub(crate) fn decode(&mut self, message: &[u8]) -> Result<(u64, Result<Event, Error>), Error> {
        match self.plain_text(message) {
            Some((seq, text)) => Ok((seq, Ok(Event::Text(text)))),
            None => self.any_event(message),
        }
    }

    /// Reads a text event in place, as nearly all events are text. Anything else, and any
    /// encoding but the usual one, is left to prost.
    #[inline]
    fn plain_text(&mut self, message: &[u8]) -> Option<(u64, Authored<pb::Text>)> {
        let (mut event, mut seq) = (None, 0);
        for field in Fields::new(message) {
            match field.ok()? {
                (1, Field::Bytes(bytes)) if event.is_none() => event = Some(bytes),
                (2, Field::Varint(number)) => seq = number,
                _ => return None,
            }
        }
        let (mut author, mut kind) = (None, None);
        for field in Fields::new(event?) {
            match field.ok()? {
                (1, Field::Bytes(bytes)) if author.is_none() => author = Some(bytes),
                (3, Field::Bytes(bytes)) if kind.is_none() => kind = Some(bytes),
                _ => return None,
            }
        }
        let mut record = pb::Text::default();
        for field in Fields::new(kind?) {
            match field.ok()? {
                (1, Field::Bytes(bytes)) => record.text = str::from_utf8(bytes).ok()?.to_owned(),
                (2, Field::Varint(flag)) => record.partial = flag != 0,
                (3, Field::Varint(flag)) => record.repeat = flag != 0,
                (4, Field::Varint(flag)) => record.thought = flag != 0,
                _ => return None,
            }
        }
        let author = author.unwrap_or_default();
        if author != self.author.as_bytes() {
            self.author = str::from_utf8(author).ok()?.into();
        }
        Some((seq, self.sign(record)))
    }

    fn any_event(&mut self, message: &[u8]) -> Result<(u64, Result<Event, Error>), Error> {
        let pb::RunTurnResponse { event, seq } = pb::RunTurnRequest::decode_response(message)?;
        let pb::TurnEvent { author, kind } = event.unwrap_or_default();
        if author != *self.author {
            self.author = author.into();
        }
        let event = match kind {
            Some(Kind::Accepted(_)) => Event::Accepted,
            Some(Kind::Text(text)) => Event::Text(self.sign(text)),
            Some(Kind::ToolCall(call)) => Event::ToolCall(self.sign(call).into()),
            Some(Kind::ToolResult(result)) => Event::ToolResult(self.sign(result).into()),
            Some(Kind::ApprovalRequest(request)) => Event::Approval(self.sign(request).into()),
            Some(Kind::Question(question)) => Event::Question(self.sign(question).into()),
            Some(Kind::Tasks(tasks)) => Event::Tasks(self.sign(tasks)),
            Some(Kind::Notice(notice)) => Event::Notice(self.sign(notice)),
            Some(Kind::FlowStep(step)) => Event::FlowStep(self.sign(step).into()),
            Some(Kind::ReflectDue(hint)) => Event::ReflectDue(self.sign(hint)),
            Some(Kind::ModelFile(file)) => Event::ModelFile(self.sign(file).into()),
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
    fn sign<T>(&self, record: T) -> Authored<T> {
        Authored { author: Arc::clone(&self.author), record }
    }
}
