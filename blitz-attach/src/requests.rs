//! Putting approval requests and questions to a person, or replying by policy.

use std::{
    collections::{BTreeMap, VecDeque},
    io,
};

use blitz_transport_tokio::{Approval, Decision, Question, Reply, pb};

use crate::{
    args::Approve,
    console::{BOLD, CYAN, Console, DIM, GREEN, Prompt, RED, YELLOW, paint},
    escape::{self, brief, exact},
};

const SUMMARY_WIDTH: usize = 40;

pub(crate) enum Policy {
    Live(Approve),
    /// The replies on a tape, by request id.
    Recorded(BTreeMap<String, Reply>),
}

pub(crate) enum Request {
    Approval(Approval),
    Question(Question),
}

/// The requests that wait for a person. The first is on the screen.
pub(crate) struct Requests<'a> {
    policy: &'a Policy,
    waiting: VecDeque<Request>,
}

impl<'a> Requests<'a> {
    pub(crate) fn new(policy: &'a Policy) -> Self {
        Self { policy, waiting: VecDeque::new() }
    }

    pub(crate) fn add(&mut self, request: Request, console: &mut Console) -> io::Result<()> {
        let (reply, why) = match (self.policy, &request) {
            (Policy::Live(Approve::Ask), _) => {
                self.waiting.push_back(request);
                return if self.waiting.len() == 1 { self.show(console) } else { Ok(()) };
            }
            (Policy::Recorded(replies), _) => match replies.get(request.id()) {
                Some(reply) => (reply.clone(), "Replied as recorded."),
                None => {
                    request.leave();
                    return Ok(());
                }
            },
            (_, Request::Question(_)) => {
                (Reply::Decline, "Left unanswered: use --approve ask to answer.")
            }
            (Policy::Live(Approve::Deny), _) => (Reply::Decline, "Denied: use --approve to allow."),
            (_, Request::Approval(approval)) if approval.needs_person() => {
                (Reply::Decline, "Denied: only a person may allow this.")
            }
            _ => (Reply::Decision(Decision::Once), "Allowed once."),
        };
        console.status(&format!("{}\n{}", request.describe(), paint(YELLOW, why)))?;
        request.reply(reply);
        Ok(())
    }

    pub(crate) fn withdraw(&mut self, id: &str, console: &mut Console) -> io::Result<()> {
        let on_screen = self.waiting.front().is_some_and(|request| request.id() == id);
        self.waiting.retain(|request| request.id() != id);
        if !on_screen {
            return Ok(());
        }
        console.set_prompt(None)?;
        console.status(&paint(DIM, "That request was withdrawn."))?;
        self.show(console)
    }

    /// Takes what the person typed, or the end of their input. Tells whether it was a reply.
    pub(crate) fn take_input(
        &mut self,
        line: Option<&str>,
        console: &mut Console,
    ) -> io::Result<bool> {
        let reply =
            |request: &Request| line.map_or(Some(Reply::Decline), |line| request.parse(line));
        let Some(reply) = self.waiting.front().and_then(reply) else { return Ok(false) };
        self.waiting.pop_front().expect("it has a front").reply(reply);
        self.show(console).map(|()| true)
    }

    fn show(&self, console: &mut Console) -> io::Result<()> {
        console.set_prompt(None)?;
        let Some(request) = self.waiting.front() else { return Ok(()) };
        console.status(&request.describe())?;
        console.set_prompt(Some(request.prompt()))
    }
}

impl Request {
    fn id(&self) -> &str {
        match self {
            Self::Approval(approval) => &approval.request_id,
            Self::Question(question) => &question.request_id,
        }
    }

    fn reply(self, reply: Reply) {
        match (self, reply) {
            (Self::Approval(approval), Reply::Decision(decision)) => approval.decide(decision),
            (Self::Question(question), Reply::Text(text)) => question.answer(text),
            // Dropping declines.
            _ => {}
        }
    }

    fn leave(self) {
        match self {
            Self::Approval(approval) => approval.leave_to_others(),
            Self::Question(question) => question.leave_to_others(),
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Approval(approval) => describe_approval(approval.author(), approval),
            Self::Question(question) => describe_question(question.author(), question),
        }
    }

    /// This names its request, as other output may have come between them.
    fn prompt(&self) -> Prompt {
        let (text, secret) = match self {
            Self::Approval(approval) => {
                let lasting = if approval.key.is_empty() { "" } else { ", [s]ession, [a]lways" };
                let extent = match approval.detail.chars().count() {
                    len if len > SUMMARY_WIDTH => format!(" ({len} characters)"),
                    _ => String::new(),
                };
                (
                    format!(
                        "Allow {}{extent}? [y]es, [N]o{lasting}: ",
                        brief(&approval.detail, SUMMARY_WIDTH)
                    ),
                    false,
                )
            }
            Self::Question(question) if question.secret => ("Answer (hidden): ".into(), true),
            Self::Question(_) => ("Answer: ".into(), false),
        };
        Prompt { text, secret }
    }

    fn parse(&self, line: &str) -> Option<Reply> {
        let approval = match self {
            Self::Approval(approval) => approval,
            Self::Question(question) => {
                return Some(Reply::Text(
                    picked_options(question, line).unwrap_or_else(|| line.into()),
                ));
            }
        };
        Some(Reply::Decision(match line.trim().to_lowercase().as_str() {
            "y" | "yes" => Decision::Once,
            "" | "n" | "no" => Decision::Deny,
            "s" | "session" if !approval.key.is_empty() => Decision::Session,
            "a" | "always" if !approval.key.is_empty() => Decision::Always,
            _ => return None,
        }))
    }
}

fn describe_approval(author: &str, request: &pb::ApprovalRequest) -> String {
    let action = match request.kind() {
        pb::ActionKind::Command => "run a command",
        pb::ActionKind::Write => "change a file",
        pb::ActionKind::Delete => "delete something",
        pb::ActionKind::Network => "use the network",
        pb::ActionKind::Mcp | pb::ActionKind::Unspecified => "use a tool",
    };
    let heading =
        format!("{} wants to {action} ({})", who(author, &request.task_id), exact(&request.tool));
    let mut lines = vec![paint(BOLD, &heading)];
    // The margin keeps a line of the request from passing for one of ours.
    lines.extend(request.detail.split('\n').map(|line| format!("  │ {}", escape::code(line))));
    let unlisted = request.targets.iter().filter(|target| **target != request.detail);
    lines.extend(unlisted.map(|target| format!("  on {}", exact(target))));
    lines.extend(request.diff.split_terminator('\n').map(|line| {
        let style = match line.as_bytes().first() {
            Some(b'+') => GREEN,
            Some(b'-') => RED,
            Some(b'@') => CYAN,
            _ => anstyle::Style::new(),
        };
        format!("  │ {}", paint(style, &escape::code(line)))
    }));
    if !request.reviewer_denied.is_empty() {
        lines.push(paint(
            YELLOW,
            &format!("  The reviewer said no: {}", exact(&request.reviewer_denied)),
        ));
    }
    if !request.key.is_empty() {
        let scope =
            if request.scope_label.is_empty() { &request.key } else { &request.scope_label };
        lines.push(paint(
            DIM,
            &format!("  \"Session\" and \"always\" would remember: {}", exact(scope)),
        ));
    }
    lines.join("\n")
}

fn describe_question(author: &str, question: &pb::Question) -> String {
    let mut lines = vec![paint(BOLD, &format!("{} asks", who(author, &question.task_id)))];
    lines.extend(escape::prose(&question.question).lines().map(|line| format!("  │ {line}")));
    for (index, option) in question.options.iter().enumerate() {
        let summary =
            question.choices.get(index).map(|choice| format!("  {}", exact(&choice.summary)));
        lines.push(format!(
            "  {}. {}{}",
            index + 1,
            exact(option),
            paint(DIM, &summary.unwrap_or_default())
        ));
    }
    if question.multi_select {
        lines.push(paint(DIM, "  Pick any number of them, as in 1,3."));
    }
    lines.join("\n")
}

fn who(author: &str, task_id: &str) -> String {
    let name = if author.is_empty() { "The agent".into() } else { exact(author) };
    if task_id.is_empty() { name } else { format!("{name}, in {},", exact(task_id)) }
}

/// The options that a line of numbers picks, unless it spells an option itself.
fn picked_options(question: &pb::Question, line: &str) -> Option<String> {
    if question.secret || question.options.iter().any(|option| option == line.trim()) {
        return None;
    }
    let numbers = line.split([',', ' ']).filter(|number| !number.is_empty());
    let picks = numbers
        .map(|number| question.options.get(number.parse::<usize>().ok()?.checked_sub(1)?).cloned());
    let picks = picks.collect::<Option<Vec<_>>>()?;
    (picks.len() == 1 || question.multi_select).then(|| picks.join("\n"))
}
