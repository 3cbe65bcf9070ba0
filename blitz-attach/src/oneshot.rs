//! One prompt, live or from a tape.

use std::{
    io::{self, IsTerminal},
    path::Path,
    time::Instant,
};

use blitz_transport_mock::tape::{Recorder, Replay, Tape};
use blitz_transport_tokio::{Client, Code, Outcome, Reply, pb};
use serde_json::{Value, json};

use crate::{
    args::{Approve, Args, OutputFormat, TurnArgs},
    console::{self, Console},
    failure::{FAILED, Failure},
    report::Report,
    requests::Policy,
    service,
    turn::Conversation,
};

/// The keys of this program's notes on a tape.
const ARGUMENTS: &str = "blitz-attach";
const DURATION: &str = "duration_ms";

struct Job<'a> {
    dir: &'a Path,
    prompt: String,
    args: &'a TurnArgs,
    images: Vec<pb::AddImageRequest>,
    policy: Policy,
}

/// What is printed about one prompt.
struct Screen {
    console: Console,
    report: Report,
    outcome: Outcome,
}

pub(crate) async fn run(args: &Args) -> Result<(), Failure> {
    let (prompt, approve) = prompt_and_policy(args)?;
    let (images, policy) = (service::read_images(args)?, Policy::Live(approve));
    let job = Job { dir: &args.target.dir, prompt, args: &args.turn, images, policy };
    let (mut screen, began) = (Screen::new(&args.turn)?, Instant::now());

    let mut recorder = None;
    let result = async {
        let (mut client, _private) = screen.console.interruptible(service::for_turns(args)).await?;
        if let Some(path) = &args.record {
            let recorder = recorder.insert(Recorder::create(client.transport(), path)?);
            recorder.note(ARGUMENTS, json!(args.turn));
            client = Client::new(recorder.clone(), service::options());
        }
        screen.converse(&client, job).await
    };
    let result = result.await;
    let duration_ms = began.elapsed().as_millis() as u64;
    let recorded = recorder.map_or(Ok(()), |recorder| {
        recorder.note(DURATION, duration_ms.into());
        recorder.finish()
    });
    screen.conclude(result.and(recorded.map_err(Failure::from)), duration_ms)
}

pub(crate) async fn replay(path: &Path) -> Result<(), Failure> {
    let tape = Tape::open(path)?;
    let args =
        tape.note(ARGUMENTS).and_then(|note| serde_json::from_value::<TurnArgs>(note.clone()).ok());
    let args = args.ok_or_else(|| {
        Failure::new(FAILED, format!("{path:?} lacks the arguments that --record notes"))
    })?;
    let turn = tape.requests::<pb::RunTurnRequest>().into_iter().find_map(|request| request.turn);
    let job = Job {
        dir: Path::new("/"),
        prompt: turn.unwrap_or_default().text,
        args: &args,
        images: tape.requests(),
        policy: recorded_replies(&tape),
    };
    let duration_ms = tape.note(DURATION).and_then(Value::as_u64).unwrap_or_default();
    let mut screen = Screen::new(&args)?;
    let result = screen.converse(&Client::new(Replay::new(tape), service::options()), job).await;
    screen.conclude(result, duration_ms)
}

impl Screen {
    fn new(args: &TurnArgs) -> io::Result<Self> {
        Ok(Self {
            console: Console::plain()?,
            report: Report::new(args.output_format),
            outcome: Outcome::default(),
        })
    }

    async fn converse(&mut self, client: &Client, job: Job<'_>) -> Result<(), Failure> {
        let opening = async {
            let conversation =
                Conversation::open(client.attach(job.dir).await?, job.args, job.images, job.policy)
                    .await?;
            let mut model = conversation.session.model.clone();
            if model.is_empty() && job.args.output_format == OutputFormat::StreamJson {
                model = conversation.remote.model().await.name;
            }
            Ok((conversation, model))
        };
        let (mut conversation, model) = self.console.interruptible(opening).await?;
        self.report.session(&conversation.session, &model, &mut self.console)?;
        let ended =
            conversation.run(job.args.turn(&job.prompt), &mut self.report, &mut self.console).await;

        // Nobody is left to look after what the agent left running.
        let stopping = async { Ok(conversation.remote.processes().shutdown().await) };
        if let Ok(Err(error)) = self.console.interruptible(stopping).await
            && !matches!(error.code(), Code::Unimplemented | Code::Unavailable)
            && matches!(ended, Ok((_, None)))
        {
            console::warn(&format!("could not stop the background processes: {error}"));
        }
        let failure;
        (self.outcome, failure) = ended?;
        failure.map_or(Ok(()), Err)
    }

    fn conclude(mut self, result: Result<(), Failure>, duration_ms: u64) -> Result<(), Failure> {
        let printed = self.report.result(
            &self.outcome,
            result.as_ref().err(),
            duration_ms,
            &mut self.console,
        );
        result.and(printed.map_err(Failure::from))
    }
}

fn prompt_and_policy(args: &Args) -> Result<(String, Approve), Failure> {
    let given = args.turn.prompt.clone().filter(|prompt| prompt != "-");
    let can_ask = given.is_some() && io::stdin().is_terminal() && io::stderr().is_terminal();
    if given.is_none() && args.approve == Some(Approve::Ask) {
        return Err(Failure::usage(
            "stdin carries the prompt, so --approve ask cannot ask: use -p",
        ));
    }
    let prompt =
        given.map_or_else(|| service::read_text("the prompt on stdin", Ok(io::stdin())), Ok)?;
    if prompt.trim().is_empty() {
        return Err(Failure::usage("the prompt is empty: give one with -p, or on stdin"));
    }
    Ok((prompt, args.approve.unwrap_or(if can_ask { Approve::Ask } else { Approve::Deny })))
}

fn recorded_replies(tape: &Tape) -> Policy {
    let decisions = tape.requests::<pb::ApproveRequest>().into_iter().map(|request| {
        let decision = request.decision().into();
        (request.request_id, Reply::Decision(decision))
    });
    let answers = tape.requests::<pb::AnswerRequest>().into_iter();
    Policy::Recorded(
        decisions
            .chain(answers.map(|request| (request.request_id, Reply::Text(request.answer))))
            .collect(),
    )
}
