//! A script at work, which is what turns, background runs, worker runs and tasks have in common.

use std::{collections::VecDeque, mem, time::Duration};

use futures_channel::{
    mpsc::{UnboundedReceiver, UnboundedSender, unbounded},
    oneshot,
};
use futures_util::future::{AbortHandle, abortable};

use super::{Answer, Script, Service, workspaces::AGENT};
use crate::{
    Agent, BoxFuture, Code, Reason, Refusal,
    pb::{self, turn_event::Kind},
};

/// How many of a run's latest events can be replayed, and for how long after it ends.
const REPLAYED_EVENTS: usize = 5000;
const READABLE_FOR: Duration = Duration::from_secs(300);

pub(crate) type RunId = u64;
/// An event with its sequence number.
pub(super) type Numbered = (u64, pb::TurnEvent);

pub(super) struct Run {
    pub(super) workspace: String,
    pub(super) session_id: String,
    pub(super) role: Role,
    pub(super) steering: Steering,
    /// How often a watcher has joined.
    pub(super) joins: u64,
    pub(super) output: String,
    pub(super) used: pb::Usage,
    turn: pb::Turn,
    before: pb::Usage,
    history: VecDeque<Numbered>,
    watchers: Vec<UnboundedSender<Numbered>>,
    /// `None` once it has ended.
    script: Option<AbortHandle>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Role {
    /// With its turn id, which may be empty.
    Turn(String),
    Background,
    Worker,
    /// With its task id.
    Task(String),
}

#[derive(Default)]
pub(super) struct Steering {
    pub(super) open: bool,
    pub(super) queue: Vec<String>,
    pub(super) waiters: Vec<oneshot::Sender<()>>,
}

/// How a run ended.
pub(super) enum Ending {
    Done,
    Failed(Refusal),
    Stopped,
}

impl Run {
    pub(super) fn is_live(&self) -> bool {
        self.script.is_some()
    }

    pub(super) fn is_task(&self) -> bool {
        matches!(self.role, Role::Task(_))
    }

    pub(super) fn is_watched(&self) -> bool {
        self.watchers.iter().any(|watcher| !watcher.is_closed())
    }

    /// The events after `after_seq`, and the later ones if `follow`.
    pub(super) fn watch(&mut self, after_seq: u64, follow: bool) -> UnboundedReceiver<Numbered> {
        let (watcher, events) = unbounded();
        for event in self.history.iter().filter(|(seq, _)| *seq > after_seq) {
            watcher.unbounded_send(event.clone()).expect("the receiver is right here");
        }
        self.watchers.extend((follow && self.is_live()).then_some(watcher));
        self.joins += 1;
        events
    }

    pub(super) fn events(&self) -> impl Iterator<Item = &pb::TurnEvent> {
        self.history.iter().map(|(_, event)| event)
    }

    fn publish(&mut self, author: &str, kind: Kind) {
        let seq = self.history.back().map_or(1, |(seq, _)| seq + 1);
        let event = (seq, pb::TurnEvent { author: author.into(), kind: Some(kind) });
        self.watchers.retain(|watcher| watcher.unbounded_send(event.clone()).is_ok());
        if self.history.len() == REPLAYED_EVENTS {
            self.history.pop_front();
        }
        self.history.push_back(event);
    }
}

impl Ending {
    /// The state of a background run or a task, and its error.
    pub(super) fn state(&self) -> (String, String) {
        match self {
            Self::Done => ("done".into(), String::new()),
            Self::Failed(refusal) => ("failed".into(), refusal.info.message.clone()),
            Self::Stopped => ("stopped".into(), String::new()),
        }
    }
}

impl Service {
    pub(super) fn script(&self) -> Answer<Script> {
        let unscripted =
            || Refusal::bare(Code::Unimplemented, "the mock has no script: see Mock::with_script");
        self.setup.script.clone().ok_or_else(unscripted)
    }

    /// The script begins once the current call has been handled.
    pub(super) fn start_run(
        &mut self,
        (workspace, session_id): (&str, &str),
        role: Role,
        turn: pb::Turn,
        script: impl FnOnce(Agent) -> BoxFuture<'static, ()> + Send + 'static,
    ) -> RunId {
        let (id, mock) = (self.next_id(), self.mock.clone());
        let agent = Agent { mock: mock.clone(), run: id, turn: turn.clone(), author: AGENT.into() };
        let (work, abort) = abortable(async move { script(agent).await });
        self.executor.spawn(async move {
            if work.await.is_ok() {
                mock.act(|service| service.finish(id, None));
            }
        });
        if let Some(timeout) = turn.timeout.and_then(|timeout| timeout.try_into().ok()) {
            let late = Refusal::new(Reason::TimeLimit, "the turn ran out of time");
            self.after(timeout, move |service| service.finish(id, Some(late)));
        }
        let run = Run {
            before: self.touch_session(workspace, session_id).usage,
            workspace: workspace.into(),
            session_id: session_id.into(),
            role,
            steering: Steering::default(),
            joins: 0,
            output: String::new(),
            used: pb::Usage { priced: true, ..Default::default() },
            turn,
            history: VecDeque::new(),
            watchers: Vec::new(),
            script: Some(abort),
        };
        self.runs.insert(id, run);
        id
    }

    pub(super) fn live_run(&mut self, id: RunId) -> Option<&mut Run> {
        self.runs.get_mut(&id).filter(|run| run.is_live())
    }

    pub(crate) fn running_agents(&self) -> usize {
        self.runs.values().filter(|run| run.is_live()).count()
    }

    pub(crate) fn emit(&mut self, id: RunId, author: &str, kind: Kind) {
        let Some(run) = self.live_run(id) else { return };
        if let Kind::Text(pb::Text { text, partial: false, thought: false, .. }) = &kind {
            run.output += text;
        }
        run.publish(author, kind);
    }

    pub(crate) fn spend(&mut self, id: RunId, input: i64, output: i64, cost_usd: f64) {
        let Some(run) = self.live_run(id) else { return };
        let add = |usage: &mut pb::Usage| {
            usage.calls += 1;
            usage.input += input;
            usage.output += output;
            usage.cost_usd += cost_usd;
            usage.last_prompt = input;
        };
        add(&mut run.used);
        let pb::Turn { max_turns, max_cost_usd, .. } = run.turn;
        let limit = if max_turns > 0 && run.used.calls > max_turns {
            Some(Refusal::new(Reason::MaxTurns, "the turn ran out of model calls"))
        } else {
            let over = max_cost_usd > 0.0 && run.used.cost_usd > max_cost_usd;
            over.then(|| Refusal::new(Reason::CostLimit, "the turn ran out of money"))
        };
        let (dir, session_id) = (run.workspace.clone(), run.session_id.clone());
        add(&mut self.touch_session(&dir, &session_id).usage);
        if limit.is_some() {
            self.finish(id, limit);
        }
    }

    pub(crate) fn finish(&mut self, id: RunId, error: Option<Refusal>) {
        self.end_run(id, error.map_or(Ending::Done, Ending::Failed));
    }

    pub(super) fn cancel(&mut self, id: RunId) {
        self.end_run(id, Ending::Stopped);
    }

    fn end_run(&mut self, id: RunId, ending: Ending) {
        if self.live_run(id).is_none() {
            return;
        }
        self.withdraw_requests(id);
        let mut run = self.runs.remove(&id).expect("it is live");
        run.script.take().inspect(|script| script.abort());
        if !run.turn.aside && !run.is_task() && !run.output.is_empty() {
            self.record(&run.workspace, &run.session_id, "model", "", &run.output);
        }
        match run.role {
            Role::Turn(_) | Role::Worker => {}
            Role::Background => self.background_ended(id, &run, &ending),
            Role::Task(_) => self.task_ended(id, &run, &ending),
        }
        let finished = match run.role {
            Role::Worker => pb::TurnFinished {
                error: self.worker_run_ended(id, &run, ending),
                ..Default::default()
            },
            _ => pb::TurnFinished {
                output: run.output.clone(),
                before: Some(run.before),
                after: Some(self.touch_session(&run.workspace, &run.session_id).usage),
                leftover: mem::take(&mut run.steering).queue,
                error: match ending {
                    Ending::Done => None,
                    Ending::Failed(refusal) => Some(refusal.info),
                    Ending::Stopped => {
                        Some(Refusal::new(Reason::Internal, "context canceled").info)
                    }
                },
            },
        };
        run.publish("", Kind::Finished(finished));
        run.watchers.clear();
        match &run.role {
            Role::Worker => return,
            Role::Turn(turn_id) if turn_id.is_empty() => return,
            Role::Turn(_) => {
                self.after(READABLE_FOR, move |service| drop(service.runs.remove(&id)))
            }
            Role::Background | Role::Task(_) => {}
        }
        self.runs.insert(id, run);
    }
}
