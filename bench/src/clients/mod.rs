//! The clients. Each reads every string of every event into a checksum.

mod connectrpc;
mod floor;
mod hyper;
mod ours;

use std::{path::PathBuf, time::Instant};

use nix::sys::{
    resource::{UsageWho, getrusage},
    time::TimeValLike,
};

use crate::harness::{Sample, peak_kib};

pub struct Job {
    pub socket: PathBuf,
    /// `unary`, or the name of a turn that the server knows.
    pub work: String,
    pub count: u64,
}

impl Job {
    fn prompt(&self) -> String {
        format!("{} {}", self.work, self.count)
    }
}

/// What a client read. It adds eight bytes at a time, which costs the same in Go, and in any order.
#[derive(Default)]
struct Checksum {
    sum: u64,
    output: String,
}

impl Checksum {
    #[inline]
    fn add(&mut self, text: &str) {
        let (words, rest) = text.as_bytes().as_chunks();
        let sum =
            words.iter().map(|word| u64::from_le_bytes(*word)).fold(self.sum, u64::wrapping_add);
        self.sum = rest.iter().map(|byte| u64::from(*byte)).fold(sum, u64::wrapping_add);
    }
}

pub fn run(name: &str, job: Job) {
    let (cpu_before, began) = (cpu_seconds(), Instant::now());
    let on_tokio = blitz_transport_tokio::builder;
    let read = match name {
        "ours, tokio current-thread" => current_thread(ours::run(on_tokio(), &job)),
        "ours, tokio multi-thread" => multi_thread(ours::run(on_tokio(), &job)),
        "ours, async-std" => {
            async_std::task::block_on(ours::run(blitz_transport_async_std::builder(), &job))
        }
        "hyper + prost, default" => multi_thread(hyper::pooled(&job)),
        "hyper + prost, best" => current_thread(hyper::direct(&job)),
        "connectrpc owned, default" => multi_thread(connectrpc::run(&job, false, true)),
        "connectrpc owned, best" => current_thread(connectrpc::run(&job, false, false)),
        "connectrpc views, default" => multi_thread(connectrpc::run(&job, true, true)),
        "connectrpc views, best" => current_thread(connectrpc::run(&job, true, false)),
        "floor" => floor::run(&job),
        other => panic!("no such client: {other}"),
    };
    let (seconds, cpu_seconds) = (began.elapsed().as_secs_f64(), cpu_seconds() - cpu_before);
    let sample = Sample {
        seconds,
        cpu_seconds,
        peak_kib: peak_kib("self").unwrap(),
        checksum: read.sum,
        output: read.output,
    };
    println!("{}", serde_json::to_string(&sample).unwrap());
}

pub fn envelope(message: &[u8]) -> Vec<u8> {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()
}

fn current_thread<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

/// As `#[tokio::main]` does it.
fn multi_thread<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Runtime::new().unwrap().block_on(future)
}

fn cpu_seconds() -> f64 {
    let usage = getrusage(UsageWho::RUSAGE_SELF).unwrap();
    (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6
}
