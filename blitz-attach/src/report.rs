//! A turn's events and result, in each output format.

use std::io;

use blitz_transport_tokio::{Outcome, SteerStatus, payload::Object, pb};
use serde_json::{Value, json};

use crate::{
    args::OutputFormat,
    console::{Console, DIM, RED, YELLOW, paint},
    escape::{self, brief},
    failure::Failure,
};

type Event<A, Q> = blitz_proto_core::Event<A, Q>;

const SUMMARY_WIDTH: usize = 100;
/// How much of the tool calls is kept for the result.
const MAX_KEPT_BYTES: usize = 1 << 20;

pub(crate) struct Report {
    format: OutputFormat,
    session_id: String,
    answered: bool,
    tool_calls: Vec<Value>,
    kept_bytes: usize,
}

impl Report {
    pub(crate) fn new(format: OutputFormat) -> Self {
        Self {
            format,
            session_id: String::new(),
            answered: false,
            tool_calls: Vec::new(),
            kept_bytes: 0,
        }
    }

    pub(crate) fn session(
        &mut self,
        session: &pb::SessionInfo,
        model: &str,
        console: &mut Console,
    ) -> io::Result<()> {
        self.session_id.clone_from(&session.id);
        self.stream(console, || json!({"type": "session", "session_id": session.id, "model": model, "agent": session.agent}))
    }

    pub(crate) fn event<A, Q>(
        &mut self,
        event: &Event<A, Q>,
        console: &mut Console,
    ) -> io::Result<()> {
        match event {
            Event::Text(text) if text.is_new_answer() && self.format == OutputFormat::Text => {
                self.answered = true;
                console.answer(&text.text)
            }
            Event::Text(text) if text.is_new_answer() => self.stream(console, || {
                json!({"type": "text", "text": text.text, "partial": text.partial, "author": text.author()})
            }),
            Event::ToolCall(call) if call.partial => Ok(()),
            Event::ToolCall(call) if self.format != OutputFormat::Text => {
                let mut line = json!({"id": call.id, "name": call.name, "args": payload(call.args())});
                self.kept_bytes += size_of::<pb::ToolCall>() + call.id.len() + call.name.len() + call.args.len();
                self.tool_calls.extend((self.kept_bytes <= MAX_KEPT_BYTES).then(|| line.clone()));
                line["type"] = "tool_call".into();
                self.stream(console, || line)
            }
            Event::ToolResult(tool) => self.stream(console, || {
                json!({"type": "tool_result", "id": tool.id, "name": tool.name, "result": payload(tool.result())})
            }),
            event => remark(event).map_or(Ok(()), |line| console.status(&line)),
        }
    }

    pub(crate) fn result(
        self,
        outcome: &Outcome,
        failure: Option<&Failure>,
        duration_ms: u64,
        console: &mut Console,
    ) -> io::Result<()> {
        if self.format == OutputFormat::Text {
            // A command may finish with output that no event held.
            if !self.answered {
                console.answer(&outcome.output)?;
            }
            return console.end_answer();
        }
        let usage = outcome.usage();
        let mut result = json!({
            "type": "result",
            "session_id": self.session_id,
            "result": outcome.output,
            "is_error": failure.is_some(),
            "exit_code": failure.map_or(0, |failure| failure.code),
            "duration_ms": duration_ms,
            "usage": {
                "input_tokens": usage.input,
                "cached_input_tokens": usage.cached,
                "output_tokens": usage.output,
                "model_calls": usage.calls,
            },
        });
        let optional = [
            ("error", failure.map(|failure| json!(failure.message))),
            // A difference of two totals has noise in its last digits.
            ("cost_usd", usage.priced.then(|| json!((outcome.cost_usd() * 1e9).round() / 1e9))),
            ("tool_calls", (!self.tool_calls.is_empty()).then(|| self.tool_calls.into())),
            ("tool_calls_truncated", (self.kept_bytes > MAX_KEPT_BYTES).then_some(true.into())),
        ];
        for (key, value) in optional {
            value.into_iter().for_each(|value| result[key] = value);
        }
        console.json(&result)?;
        console.flush()
    }

    fn stream(&self, console: &mut Console, line: impl FnOnce() -> Value) -> io::Result<()> {
        if self.format == OutputFormat::StreamJson { console.json(&line()) } else { Ok(()) }
    }
}

/// Null if it cannot be read.
fn payload(object: Object<'_>) -> Value {
    object.to_json().unwrap_or_default()
}

/// The line for a person about an event that is not part of the answer.
fn remark<A, Q>(event: &Event<A, Q>) -> Option<String> {
    let short = |text: &str| brief(text, SUMMARY_WIDTH);
    let lines = |lines: Vec<String>| (!lines.is_empty()).then(|| paint(DIM, &lines.join("\n")));
    match event {
        Event::ToolCall(call) => Some(paint(
            DIM,
            &format!("• {} {}", short(&call.name), short(&payload(call.args()).to_string())),
        )),
        Event::Notice(notice) => {
            Some(paint(if notice.error { RED } else { DIM }, &escape::prose(&notice.text)))
        }
        Event::Tasks(tasks) => lines(
            tasks
                .items
                .iter()
                .map(|task| format!("[{}] {}", short(&task.status), short(&task.content)))
                .collect(),
        ),
        Event::Citations(sources) => lines(
            sources
                .items
                .iter()
                .map(|source| format!("{} <{}>", short(&source.title), escape::exact(&source.url)))
                .collect(),
        ),
        Event::FlowStep(step) => Some(paint(
            DIM,
            &format!(
                "step {}/{} {}: {}",
                step.index,
                step.count,
                short(&step.title),
                short(&step.status)
            ),
        )),
        Event::ModelFile(file) => {
            Some(paint(DIM, &format!("the model made {}", escape::exact(&file.path))))
        }
        Event::Steered(steered) => Some(match &steered.status {
            SteerStatus::Queued => paint(DIM, "Queued for the agent."),
            SteerStatus::Refused(error) => {
                paint(RED, &format!("Not delivered: {}", escape::prose(error.message())))
            }
            SteerStatus::Unconfirmed(error) => {
                paint(YELLOW, &format!("Perhaps not delivered: {}", escape::prose(error.message())))
            }
            _ => paint(DIM, "Too late for this turn, so it goes in the next."),
        }),
        _ => None,
    }
}
