//! The `workers` subcommands.

use blitz_transport_tokio::{WorkerEvent, Workers, pb};
use serde_json::{Value, json};

use crate::{
    args::{Format, OutputFormat, Target, WorkerAction},
    console::{Console, Input},
    failure::{FAILED, Failure, INTERRUPTED, LIMITED},
    report::Report,
    service, table,
};

const WORKER_COLUMNS: [&str; 6] =
    ["name", "state", "schedule", "next_run", "last_run", "permissions"];
const RUN_KEYS: [&str; 6] = ["id", "worker", "status", "cost_usd", "files", "refused"];

pub(crate) async fn run(
    target: &Target,
    action: &WorkerAction,
    format: Format,
) -> Result<(), Failure> {
    let workers = service::shared(target).await?.workers(&target.dir)?;
    let changed = match action {
        WorkerAction::List => {
            let rows = workers.list().await?.iter().map(describe_worker).collect();
            return Ok(table::print(format, &WORKER_COLUMNS, rows)?);
        }
        WorkerAction::Run { name } => return follow(&workers, name, format).await,
        WorkerAction::Stop { run } => return stop(&workers, run, format).await,
        WorkerAction::Enable { name, hash: Some(hash) } => workers.enable(name, hash).await?,
        WorkerAction::Enable { name, hash: None } => {
            workers.enable(name, &workers.definition(name).await?.1).await?
        }
        WorkerAction::Disable { name } => workers.disable(name).await?,
    };
    Ok(table::print_one(format, &WORKER_COLUMNS, &describe_worker(&changed))?)
}

async fn follow(workers: &Workers, name: &str, format: Format) -> Result<(), Failure> {
    let mut console = Console::plain()?;
    let mut report = Report::new(OutputFormat::Text);
    let (mut run, mut interrupted) = (workers.run_worker(name), false);
    let record = loop {
        console.flush()?;
        tokio::select! {
            input = console.input() => if matches!(input?, Input::Interrupt) {
                if std::mem::replace(&mut interrupted, true) {
                    return Err(Failure::new(INTERRUPTED, "the run was asked to stop, and has not yet"));
                }
                run.cancel();
            },
            Some(event) = run.next() => match event? {
                WorkerEvent::Turn(event) if !format.json => report.event(&event, &mut console)?,
                WorkerEvent::Finished(record) => break record,
                _ => {}
            },
        }
    };
    console.end_answer()?;
    table::print_one(format, &RUN_KEYS, &describe_run(&record))?;
    let code = match record.status() {
        pb::RunStatus::Succeeded => return Ok(()),
        pb::RunStatus::Limited => LIMITED,
        _ if interrupted => INTERRUPTED,
        _ => FAILED,
    };
    Err(Failure::new(
        code,
        record.error.map_or_else(|| "the run did not succeed".into(), |error| error.message),
    ))
}

async fn stop(workers: &Workers, wanted: &str, format: Format) -> Result<(), Failure> {
    let running = workers.running().await?;
    let run = running.iter().find(|run| run.id == wanted || run.worker == wanted);
    let run = run.ok_or_else(|| {
        Failure::new(FAILED, format!("{wanted:?} is not running in this workspace"))
    })?;
    let mut stopping = describe_run(&workers.stop(&run.id).await?);
    stopping["status"] = "stopping".into();
    Ok(table::print_one(format, &RUN_KEYS[..3], &stopping)?)
}

fn describe_worker(worker: &pb::Worker) -> Value {
    json!({
        "name": worker.name,
        "state": worker.state().as_str_name().trim_start_matches("WORKER_STATE_").to_lowercase(),
        "description": worker.description,
        "schedule": worker.schedule,
        "next_run": table::time(worker.next_run),
        "last_run": worker.last_run.as_ref().map(status),
        "permissions": worker.permissions,
        "problems": worker.problems,
        "hash": worker.hash,
    })
}

fn describe_run(run: &pb::WorkerRun) -> Value {
    json!({
        "id": run.id,
        "worker": run.worker,
        "status": status(run),
        "started": table::time(run.started),
        "session_id": run.session_id,
        "cost_usd": run.usage.map(|usage| usage.cost_usd),
        "files": run.files,
        "refused": run.refusals.iter().map(|refusal| &refusal.detail).collect::<Vec<_>>(),
        "error": run.error.as_ref().map(|error| &error.message),
    })
}

fn status(run: &pb::WorkerRun) -> String {
    run.status().as_str_name().trim_start_matches("RUN_STATUS_").to_lowercase()
}
