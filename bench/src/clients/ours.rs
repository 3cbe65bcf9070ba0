//! This project's public API, with default options.

use std::{cell::Cell, time::Duration};

use blitz_transport_tokio::{
    Builder, Event, Remote, Turn, TurnStream, payload::Value, pb, socket::Socket,
};
use futures_util::{
    StreamExt,
    future::{join_all, poll_fn, select},
    stream::FuturesUnordered,
};

use super::{Checksum, Job};

const PAUSE: Duration = Duration::from_secs(2);

pub(super) async fn run(builder: Builder, job: &Job) -> Checksum {
    let remote = builder.socket(Socket::new(&job.socket).unwrap()).attach("/w").await.unwrap();
    let start = || remote.turn("s", Turn::new(job.prompt()));
    match job.work.as_str() {
        "unary" => unary(&remote, job.count).await,
        "crowd" => join_all((0..job.count).map(|_| read(start()))).await.remove(0),
        "stall" => {
            let mut turn = start();
            turn.next().await;
            remote.client().transport().sleep(PAUSE).await;
            read(turn).await
        }
        "idle" => idle(&remote, (0..job.count).map(|_| start()).collect()).await,
        _ => read(start()).await,
    }
}

async fn unary(remote: &Remote, count: u64) -> Checksum {
    let mut checksum = Checksum::default();
    for _ in 0..count {
        let model = remote.call(pb::GetModelRequest::default()).await.unwrap();
        checksum.add(&model.name);
        checksum.add(&model.provider);
    }
    checksum
}

async fn read(mut turn: TurnStream) -> Checksum {
    let mut checksum = Checksum::default();
    while let Some(event) = turn.next().await {
        match event.unwrap() {
            Event::Text(text) => {
                checksum.add(text.author());
                checksum.add(&text.text);
            }
            Event::ToolResult(tool) => {
                [tool.author(), &tool.id, &tool.name]
                    .into_iter()
                    .for_each(|text| checksum.add(text));
                for entry in tool.result().entries() {
                    let (key, value) = entry.unwrap();
                    checksum.add(key);
                    if let Value::String(text) = value {
                        checksum.add(text);
                    }
                }
            }
            Event::Approval(request) => request.allow_once(),
            Event::Finished(outcome) => checksum.output = outcome.output,
            _ => {}
        }
    }
    checksum
}

/// Outputs how often turns were polled while nothing happened, beyond the first time for each.
async fn idle(remote: &Remote, mut turns: Vec<TurnStream>) -> Checksum {
    for turn in &mut turns {
        turn.next().await;
    }
    let (count, polls) = (turns.len(), &Cell::new(0));
    let waiting = turns.into_iter().map(|mut turn| {
        poll_fn(move |cx| {
            polls.set(polls.get() + 1);
            turn.poll_next_unpin(cx)
        })
    });
    let mut waiting: FuturesUnordered<_> = waiting.collect();
    select(remote.client().transport().sleep(PAUSE), waiting.next()).await;
    Checksum { sum: 0, output: (polls.get() - count).to_string() }
}
