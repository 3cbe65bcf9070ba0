//! What a script can have the agent do.

use std::{fmt, time::Duration};

use futures_util::FutureExt;
use serde_json::Value;

use crate::{
    Decision, Refusal, Reply,
    mock::WeakMock,
    payload,
    pb::{self, turn_event::Kind},
    service::{Ask, RunId, Service},
};

/// The agent in one turn, for a script to direct.
///
/// The turn finishes when the script returns. If it is cancelled, the script is dropped at its
/// next `await`. Await several requests together to have them wait at once.
#[derive(Clone)]
pub struct Agent {
    pub(crate) mock: WeakMock,
    pub(crate) run: RunId,
    pub(crate) turn: pb::Turn,
    pub(crate) author: String,
}

impl Agent {
    /// What the model is given.
    pub fn prompt(&self) -> &str {
        if self.turn.prompt.is_empty() { &self.turn.text } else { &self.turn.prompt }
    }

    /// The whole turn that was asked for.
    pub fn turn(&self) -> &pb::Turn {
        &self.turn
    }

    /// Answers as a streaming model does: a word at a time, and then all of it as a repeat.
    pub fn say(&self, text: impl Into<String>) {
        let text = text.into();
        for word in text.split_inclusive(' ') {
            self.emit(Kind::Text(pb::Text {
                text: word.into(),
                partial: true,
                ..Default::default()
            }));
        }
        self.emit(Kind::Text(pb::Text { text, repeat: true, ..Default::default() }));
    }

    /// Reasons aloud.
    pub fn think(&self, text: impl Into<String>) {
        self.emit(Kind::Text(pb::Text { text: text.into(), thought: true, ..Default::default() }));
    }

    /// Calls a tool and gets `result`, along with the steering messages that were queued.
    ///
    /// # Panics
    ///
    /// Unless `args` and `result` are JSON objects.
    pub fn call_tool(&self, name: &str, args: Value, result: Value) -> Vec<String> {
        let [args, result] =
            [args, result].map(|json| payload::encode(&json).expect("a JSON object"));
        let id = format!("call_{}", self.act(Service::next_id));
        self.emit(Kind::ToolCall(pb::ToolCall {
            id: id.clone(),
            name: name.into(),
            args,
            partial: false,
        }));
        self.emit(Kind::ToolResult(pb::ToolResult { id, name: name.into(), result }));
        self.act(|service| service.read_steers(self.run))
    }

    /// Sends any event.
    pub fn emit(&self, kind: Kind) {
        self.act(|service| service.emit(self.run, &self.author, kind));
    }

    /// Asks to run a shell command, and tells whether it may.
    pub async fn ask_to_run(&self, command: &str) -> bool {
        let request = pb::ApprovalRequest {
            tool: "shell".into(),
            kind: pb::ActionKind::Command.into(),
            detail: command.into(),
            key: format!("cmd:{command}"),
            scope_label: format!("running {command}"),
            targets: vec![command.into()],
            ..Default::default()
        };
        self.request_approval(request).await != Decision::Deny
    }

    /// Asks to change a file, and tells whether it may.
    pub async fn ask_to_write(&self, path: &str, diff: &str) -> bool {
        let request = pb::ApprovalRequest {
            tool: "edit_file".into(),
            kind: pb::ActionKind::Write.into(),
            detail: path.into(),
            diff: diff.into(),
            key: format!("write:{path}"),
            scope_label: format!("writing {path}"),
            targets: vec![path.into()],
            ..Default::default()
        };
        self.request_approval(request).await != Decision::Deny
    }

    /// Makes any approval request, whose id is filled in. One whose key is remembered is allowed
    /// without asking, and a worker's is denied without asking.
    pub async fn request_approval(&self, request: pb::ApprovalRequest) -> Decision {
        match self.wait_for_reply(Ask::Approval(request)).await {
            Reply::Decision(decision) => decision,
            Reply::Text(_) | Reply::Decline => Decision::Deny,
        }
    }

    /// Asks a question with these options, and gives the answer.
    pub async fn ask(&self, question: &str, options: &[&str]) -> String {
        let options = options.iter().map(|&option| option.into()).collect();
        self.ask_question(pb::Question { question: question.into(), options, ..Default::default() })
            .await
    }

    /// Asks any question, whose id is filled in.
    pub async fn ask_question(&self, question: pb::Question) -> String {
        match self.wait_for_reply(Ask::Question(question)).await {
            Reply::Text(answer) => answer,
            Reply::Decision(_) | Reply::Decline => String::new(),
        }
    }

    /// Waits until a steering message is queued. The next tool call reads it; otherwise it is left over.
    pub async fn wait_for_steering(&self) {
        if let Some(queued) = self.act(|service| service.wait_for_steering(self.run)) {
            // If the turn ends first, this script is dropped.
            let _ = queued.await;
        }
    }

    /// Begins the end of the turn: steering messages are too late from here on.
    pub fn close_steering(&self) {
        self.act(|service| service.close_steering(self.run));
    }

    /// Takes virtual time.
    pub async fn sleep(&self, duration: Duration) {
        if let Some(timer) = self.mock.act(|service| service.clock.sleep(duration)) {
            timer.await;
        }
    }

    /// Counts one model call, and fails the turn if that takes it past a limit.
    pub fn spend(&self, input_tokens: i64, output_tokens: i64, cost_usd: f64) {
        self.act(|service| service.spend(self.run, input_tokens, output_tokens, cost_usd));
    }

    /// Leaves a process running in the session, for `runs_for` or until it is killed. Gives its id.
    pub fn start_process(&self, command: &str, runs_for: Option<Duration>) -> i32 {
        self.act(|service| service.start_process(self.run, command, runs_for))
    }

    /// Starts a background task in the session, which outlives this turn. Gives its id.
    pub fn start_task<F>(
        &self,
        agent: &str,
        script: impl FnOnce(Self) -> F + Send + 'static,
    ) -> String
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.act(|service| service.start_task(self.run, agent, |agent| script(agent).boxed()))
    }

    /// A sub-agent, which shares this turn's stream under another name.
    #[must_use]
    pub fn sub_agent(&self, name: &str) -> Self {
        Self { author: name.into(), ..self.clone() }
    }

    /// Ends the turn with an error. Whatever the script does afterwards has no effect.
    pub fn fail(&self, refusal: Refusal) {
        self.act(|service| service.finish(self.run, Some(refusal)));
    }

    async fn wait_for_reply(&self, ask: Ask) -> Reply {
        match self.mock.act(|service| service.ask(self.run, &self.author, ask)) {
            Some(reply) => reply.await.unwrap_or(Reply::Decline),
            None => Reply::Decline,
        }
    }

    fn act<T: Default>(&self, action: impl FnOnce(&mut Service) -> T) -> T {
        self.mock.act(action).unwrap_or_default()
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent").field("turn", &self.turn).finish_non_exhaustive()
    }
}
