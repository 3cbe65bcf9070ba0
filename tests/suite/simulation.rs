//! Whole conversations, interleaved at random with faults, in virtual time.
//!
//! `PROPTEST_CASES` sets how many, and `PROPTEST_RNG_SEED` which.

use std::{collections::BTreeSet, time::Duration};

use blitz_transport_mock::{
    Agent, Approval, Error, Event, Fault, Mock, Outcome, Question, SteerStatus, Transport, Turn,
    TurnHandle, TurnStream, pb,
};
use futures_util::{
    FutureExt, StreamExt,
    future::{Either, join_all, select},
};
use proptest::{collection::vec, prelude::*};
use serde_json::json;

use crate::support::*;

#[derive(Debug, Clone)]
enum AgentStep {
    Say,
    CallTool,
    /// Each is an approval, or else a question. They wait together.
    Ask(Vec<bool>),
    Sleep(Duration),
    CloseSteering,
}

#[derive(Debug, Clone)]
enum Op {
    Poll(u8),
    Reply { index: usize, positive: bool },
    Drop(usize),
    Steer { vetoed: bool },
    Cancel,
    Inject(u8, Fault),
    Cut,
    Advance(Duration),
}

fn duration() -> impl Strategy<Value = Duration> {
    prop_oneof![6 => 0..300u64, 2 => 0..20_000u64, 1 => 0..1_000_000u64]
        .prop_map(Duration::from_millis)
}

fn agent_step() -> impl Strategy<Value = AgentStep> {
    prop_oneof![
        3 => Just(AgentStep::Say),
        3 => Just(AgentStep::CallTool),
        4 => vec(any::<bool>(), 1..4).prop_map(AgentStep::Ask),
        3 => duration().prop_map(AgentStep::Sleep),
        1 => Just(AgentStep::CloseSteering),
    ]
}

fn op() -> impl Strategy<Value = Op> {
    let fault = prop_oneof![
        Just(Fault::Refuse),
        Just(Fault::LoseResponse),
        duration().prop_map(Fault::DelayRequest),
        duration().prop_map(Fault::DelayResponse),
        (1..9usize).prop_map(Fault::Split),
        (0..300usize).prop_map(Fault::Cut),
    ];
    prop_oneof![
        30 => (1..5u8).prop_map(Op::Poll),
        12 => (0..4usize, any::<bool>()).prop_map(|(index, positive)| Op::Reply { index, positive }),
        3 => (0..4usize).prop_map(Op::Drop),
        12 => prop::bool::weighted(0.1).prop_map(|vetoed| Op::Steer { vetoed }),
        1 => Just(Op::Cancel),
        14 => (0..7u8, fault).prop_map(|(target, fault)| Op::Inject(target, fault)),
        2 => Just(Op::Cut),
        10 => duration().prop_map(Op::Advance),
    ]
}

/// Acts out the steps, and logs what the agent experiences.
async fn act(agent: Agent, steps: Vec<AgentStep>, log: Log) {
    log.push("started");
    for (number, step) in steps.into_iter().enumerate() {
        match step {
            AgentStep::Say => {
                log.push(format!("said {number}"));
                agent.say(number.to_string());
            }
            AgentStep::CallTool => {
                agent
                    .call_tool("tool", json!({}), json!({}))
                    .iter()
                    .for_each(|text| log.push(format!("read {text}")));
            }
            AgentStep::Ask(kinds) => {
                let (agent, log) = (&agent, &log);
                let ask = |(index, is_approval)| async move {
                    let label = format!("{number}.{index}");
                    let positive = if is_approval {
                        agent.ask_to_run(&label).await
                    } else {
                        agent.ask(&label, &[]).await == label
                    };
                    log.push(format!("{} {label}", if positive { "granted" } else { "declined" }));
                };
                join_all(kinds.into_iter().enumerate().map(ask)).await;
            }
            AgentStep::Sleep(duration) => agent.sleep(duration).await,
            AgentStep::CloseSteering => agent.close_steering(),
        }
    }
}

enum Request {
    Approval(Approval),
    Question(Question),
}

/// The front end, which logs what it does and sees.
struct User {
    turn: TurnStream,
    handle: TurnHandle,
    open: Vec<Request>,
    steers: Vec<String>,
    log: Log,
    end: Option<Result<Outcome, Error>>,
}

impl User {
    fn apply(&mut self, op: &Op, mock: &Mock) {
        match *op {
            Op::Poll(times) => (0..times).for_each(|_| {
                self.turn.next().now_or_never().into_iter().for_each(|item| self.see(item))
            }),
            Op::Reply { index, positive } if index < self.open.len() => self.reply(index, positive),
            Op::Drop(index) if index < self.open.len() => drop(self.open.remove(index)),
            Op::Reply { .. } | Op::Drop(_) => {}
            Op::Steer { vetoed } => {
                let text = format!("<{}{}>", self.steers.len(), if vetoed { " veto" } else { "" });
                self.steers.push(text.clone());
                self.handle
                    .steer(text)
                    .unwrap_or_else(|text| self.log.push(format!("returned {text}")));
            }
            Op::Cancel => self.handle.cancel(),
            Op::Inject(0 | 1, fault) => mock.inject::<pb::ApproveRequest>(fault),
            Op::Inject(2, fault) => mock.inject::<pb::AnswerRequest>(fault),
            Op::Inject(3 | 4, fault) => mock.inject::<pb::SteerRequest>(fault),
            Op::Inject(5, fault) => mock.inject::<pb::RunTurnRequest>(fault),
            Op::Inject(_, fault) => mock.inject::<pb::StopTurnRequest>(fault),
            Op::Cut => mock.cut_connections(),
            Op::Advance(duration) => mock.advance(duration),
        }
    }

    fn reply(&mut self, index: usize, positive: bool) {
        let request = self.open.remove(index);
        let label = request.label();
        if positive {
            self.log.push(format!("granted {label}"));
        }
        match request {
            Request::Approval(approval) if positive => approval.allow_once(),
            Request::Approval(approval) => approval.deny(),
            Request::Question(question) => {
                question.answer(if positive { label } else { "no".into() })
            }
        }
    }

    fn see(&mut self, item: Option<Result<Event, Error>>) {
        assert_eq!(
            item.is_none(),
            self.end.is_some(),
            "a turn ends exactly once, and with an item"
        );
        let request = match item {
            Some(Ok(Event::Approval(approval))) => Request::Approval(approval),
            Some(Ok(Event::Question(question))) => Request::Question(question),
            Some(Ok(Event::Finished(outcome))) => return self.end = Some(Ok(*outcome)),
            Some(Err(error)) => return self.end = Some(Err(error)),
            Some(Ok(Event::Text(text))) if text.is_new_answer() => {
                return self.log.push(format!("said {text}"));
            }
            Some(Ok(Event::Steered(steered)))
                if matches!(steered.status, SteerStatus::Refused(_)) =>
            {
                return self.log.push(format!("returned {}", steered.text));
            }
            other => return self.log.push(format!("event {other:?}")),
        };
        self.log.push(format!("asked {}", request.label()));
        self.open.push(request);
    }
}

impl Request {
    fn label(&self) -> String {
        match self {
            Self::Approval(approval) => approval.detail.clone(),
            Self::Question(question) => question.question.clone(),
        }
    }
}

fn logged(log: &Log, verb: &str) -> Vec<String> {
    log.lines()
        .iter()
        .filter_map(|line| Some(line.strip_prefix(verb)?.trim_start().to_owned()))
        .collect()
}

/// Runs a conversation to its end, checks it, and gives its trace.
fn simulate(resumable: bool, steps: &[AgentStep], ops: &[Op]) -> String {
    let agent = Log::default();
    let (steps, log) = (steps.to_vec(), agent.clone());
    let mock = Mock::with_script(move |agent| act(agent, steps.clone(), log.clone()));
    mock.block_prompts("veto", "no");
    let (remote, warnings) = attach(&mock);
    let turn = if resumable {
        remote.resumable_turn("s", Turn::new("go"))
    } else {
        remote.turn("s", Turn::new("go"))
    };
    let mut user = User {
        handle: turn.handle(),
        turn,
        open: Vec::new(),
        steers: Vec::new(),
        log: Log::default(),
        end: None,
    };

    ops.iter().for_each(|op| user.apply(op, &mock));
    while user.end.is_none() {
        user.open.clear();
        let forever = mock.sleep(Duration::from_secs(1 << 30));
        let Either::Left((item, _)) =
            mock.block_on(select(StreamExt::next(&mut user.turn), forever))
        else {
            panic!("the turn hangs");
        };
        user.see(item);
    }
    user.apply(&Op::Poll(1), &mock);
    mock.advance(Duration::from_secs(61));
    assert_eq!(mock.running_agents(), 0, "no agent is left running");

    let end = user.end.as_ref().unwrap();
    check_requests(&mock, &agent, &user.log, end.is_ok());
    let outcome = end.as_ref().unwrap_or_else(|error| error.outcome().unwrap());
    check_steers(&mock, &agent, &user, outcome);
    assert!(logged(&agent, "started").len() <= 1, "a prompt never runs twice");
    let (said, heard) = (logged(&agent, "said"), logged(&user.log, "said"));
    assert!(
        if end.is_ok() { said == heard } else { said.starts_with(&heard) },
        "{said:?} became {heard:?}"
    );
    // An error's metadata is left out, as it can hold a resumable turn's random id.
    let failure = end.as_ref().err().map(Error::to_string);
    format!("{:?}", (agent.lines(), user.log.lines(), warnings.lines(), outcome, failure))
}

fn check_requests(mock: &Mock, agent: &Log, user: &Log, finished: bool) {
    let set = |log, verb| logged(log, verb).into_iter().collect::<BTreeSet<_>>();
    assert!(set(agent, "granted").is_subset(&set(user, "granted")), "only the user allows");
    assert_eq!(set(user, "asked").len(), logged(user, "asked").len(), "nothing is asked twice");
    if finished {
        assert_eq!(set(agent, "granted"), set(user, "granted"));
        assert_eq!(&set(agent, "granted") | &set(agent, "declined"), set(user, "asked"));
    }
    let approves = mock
        .calls::<pb::ApproveRequest>()
        .into_iter()
        .map(|call| (call.request_id, call.decision.to_string()));
    let answers =
        mock.calls::<pb::AnswerRequest>().into_iter().map(|call| (call.request_id, call.answer));
    let replies: BTreeSet<_> = approves.chain(answers).collect();
    assert_eq!(
        replies.iter().map(|(id, _)| id).collect::<BTreeSet<_>>().len(),
        replies.len(),
        "each request gets one decision"
    );
}

fn check_steers(mock: &Mock, agent: &Log, user: &User, outcome: &Outcome) {
    let sent: Vec<_> = mock.calls::<pb::SteerRequest>().into_iter().map(|call| call.text).collect();
    let recorded: Vec<_> = mock.transcript("s").into_iter().map(|message| message.text).collect();
    let (read, returned) = (logged(agent, "read"), logged(&user.log, "returned"));
    let follow_up = outcome.follow_up();
    for text in &user.steers {
        let count = |list: &[String]| list.iter().filter(|item| *item == text).count();
        let handed_back = count(&outcome.leftover) + count(&outcome.unsent) + count(&returned);
        // Where a connection failed, the client cannot know whether the agent read it, and says so.
        assert_eq!(
            handed_back + count(&read).max(count(&outcome.unconfirmed)),
            1,
            "{text} in {outcome:?}"
        );
        assert!(count(&sent) + count(&outcome.unsent) <= 1, "{text} is sent once at most");
        assert!(count(&outcome.leftover) <= count(&recorded), "{text} would skip the hooks");
        if let Some(turn) = &follow_up {
            let carried = turn.clone().into_message().text.matches(text).count();
            assert_eq!(carried, count(&outcome.leftover) + count(&outcome.unsent));
        }
    }
}

fn config() -> ProptestConfig {
    let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if std::env::var_os("PROPTEST_CASES").is_some() {
        config
    } else {
        ProptestConfig { cases: 3000, ..config }
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_conversation_is_safe_and_repeatable(resumable: bool, steps in vec(agent_step(), 0..8), ops in vec(op(), 0..50)) {
        prop_assert_eq!(simulate(resumable, &steps, &ops), simulate(resumable, &steps, &ops));
    }
}
