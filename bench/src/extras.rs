//! Memory, scaling, latency and idleness.

use std::{
    io::{self, Read},
    process::{Command, Stdio},
};

use serde_json::{Map, Value};

use crate::{
    harness::{Servers, measure, median, peak_kib, program},
    table::{GO, OURS},
};

const ROUNDS: usize = 5;
const APPROVALS: u64 = 5000;

pub fn run(servers: &Servers, print: bool) -> Value {
    let mut results = Map::new();
    let mut report = |name: String, value: f64| {
        if print {
            println!("{name:72} {value:10.2}");
        }
        results.insert(name, value.into());
    };
    let canned = |work, count| measure(OURS[1], &servers.canned, work, count);
    let mib = |kib: u64| kib as f64 / 1024.0;

    for count in [1_000_000, 10_000_000] {
        report(format!("peak MiB, library, {count} events"), mib(canned("deltas", count).peak_kib));
        report(
            format!("peak MiB, blitz-attach, {count} events"),
            mib(command_line_peak(servers, count)),
        );
    }
    report(
        "peak MiB, library, 10000000 events after a stall of 2 s".into(),
        mib(canned("stall", 10_000_000).peak_kib),
    );
    for (work, unit, counts) in [
        ("large", "MiB of one message in 1 KiB pieces", [1, 10, 60]),
        ("crowd", "turns at once", [100, 300, 1000]),
    ] {
        for count in counts {
            let seconds = median((0..ROUNDS).map(|_| canned(work, count).seconds));
            report(format!("ms each, {count} {unit}"), seconds * 1e3 / count as f64);
        }
    }
    let (few, many) = (canned("idle", 1), canned("idle", 1001));
    report("KiB for an idle turn".into(), (many.peak_kib - few.peak_kib) as f64 / 1000.0);
    report("wake-ups of 1001 idle turns in 2 s".into(), many.output.parse().unwrap());

    for client in OURS.into_iter().chain(GO) {
        let outputs: Vec<_> = (0..ROUNDS)
            .map(|_| measure(client, &servers.connect_go, "latency", APPROVALS).output)
            .collect();
        for (index, name) in ["median", "99th percentile"].into_iter().enumerate() {
            let nanoseconds =
                outputs.iter().map(|output| output.split(' ').nth(index).unwrap().parse().unwrap());
            report(format!("µs to approve, {name}, {client}"), median(nanoseconds) / 1e3);
        }
    }
    results.into()
}

/// Its peak is read just before the end of its output, which it is still waiting to write.
fn command_line_peak(servers: &Servers, count: u64) -> u64 {
    let mut command = Command::new(program("BLITZ_ATTACH"));
    command.arg("--socket").arg(&servers.canned).args(["-p", &format!("deltas {count}")]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut stdout = child.stdout.take().unwrap();
    io::copy(&mut stdout.by_ref().take(count * 24 - (256 << 10)), &mut io::sink()).unwrap();
    let peak = peak_kib(&child.id().to_string()).unwrap();
    io::copy(&mut stdout, &mut io::sink()).unwrap();
    assert!(child.wait().unwrap().success());
    peak
}
