//! The four rows, for every client.

use serde_json::{Value, json};

use crate::harness::{Sample, Servers, measure, median};

pub const OURS: [&str; 3] =
    ["ours, tokio current-thread", "ours, tokio multi-thread", "ours, async-std"];
pub const GO: [&str; 2] = ["connect-go, default", "connect-go, best"];
const RUST_PEERS: [&str; 6] = [
    "hyper + prost, default",
    "hyper + prost, best",
    "connectrpc owned, default",
    "connectrpc owned, best",
    "connectrpc views, default",
    "connectrpc views, best",
];
const FLOOR: &str = "floor";

struct Row {
    key: &'static str,
    work: &'static str,
    count: u64,
    target: f64,
}

const ROWS: [Row; 4] = [
    Row { key: "text_deltas", work: "deltas", count: 1_000_000, target: 3.0 },
    Row { key: "tool_results", work: "tools", count: 20_000, target: 1.1 },
    Row { key: "unary", work: "unary", count: 20_000, target: 1.3 },
    Row { key: "end_to_end", work: "deltas", count: 200_000, target: 10.0 },
];

pub fn run(servers: &Servers, quick: bool, print: bool) -> Value {
    // A client is sampled in each round, until it has had this many seconds of a row.
    let (rounds, budget) = if quick { (9, 1.1) } else { (21, 12.0) };
    let mut results = json!({"ratios": {}, "rows": {}});
    for row in &ROWS {
        let end_to_end = row.key == "end_to_end";
        let socket = if end_to_end { &servers.connect_go } else { &servers.canned };
        // On a multi-thread runtime, hyper wakes another thread for each chunk, which takes minutes.
        let wanted = |peer: &&str| peer.ends_with("best") || !(quick || end_to_end);
        let rust_peers: Vec<_> =
            RUST_PEERS.into_iter().filter(wanted).filter(|_| !(quick && end_to_end)).collect();
        let clients = [&OURS[..], &GO, &rust_peers, &[FLOOR]].concat();
        let mut samples: Vec<Vec<Sample>> = clients.iter().map(|_| Vec::new()).collect();
        // Clients take turns, so that a drift in the machine's speed touches them alike.
        for _ in 0..rounds {
            for (client, taken) in clients.iter().zip(&mut samples) {
                if taken.iter().map(|sample| sample.seconds).sum::<f64>() < budget {
                    taken.push(measure(client, socket, row.work, row.count));
                }
            }
        }
        let checksums = samples[..clients.len() - 1].iter().flatten().map(|sample| sample.checksum);
        assert!(
            checksums.into_iter().all(|sum| sum == samples[0][0].checksum),
            "checksums differ in {}",
            row.key
        );

        let summaries: Vec<_> = clients
            .iter()
            .zip(&samples)
            .map(|(client, taken)| summarise(client, taken, row.count))
            .collect();
        let rates: Vec<_> =
            summaries.iter().map(|summary| summary["per_second"].as_f64().unwrap()).collect();
        let (ours, peers) = rates[..rates.len() - 1].split_at(OURS.len());
        let rival = if end_to_end { peers[0] } else { peers.iter().copied().fold(0.0, f64::max) };
        let ratio = ours.iter().copied().fold(f64::MAX, f64::min) / rival;
        if print {
            print_row(row, &summaries, ratio);
        }
        (results["ratios"][row.key], results["rows"][row.key]) = (ratio.into(), summaries.into());
    }
    results
}

fn summarise(client: &str, samples: &[Sample], count: u64) -> Value {
    let rates = || samples.iter().map(|sample| count as f64 / sample.seconds);
    json!({
        "client": client,
        "samples": samples.len(),
        "per_second": median(rates()),
        "slowest": rates().fold(f64::MAX, f64::min),
        "fastest": rates().fold(0.0, f64::max),
        "cpu_ns_each": median(samples.iter().map(|sample| sample.cpu_seconds * 1e9 / count as f64)),
        "peak_mib": median(samples.iter().map(|sample| sample.peak_kib as f64 / 1024.0)),
    })
}

fn print_row(row: &Row, summaries: &[Value], ratio: f64) {
    println!("\n{}: {ratio:.2}× (target {}×)\n", row.key, row.target);
    println!("| {:27} | Thousands a second | {:>17} | CPU ns each | Peak MiB |", "Client", "Range");
    println!("|{:-<29}|{:->20}|{:->19}|{:->13}|{:->10}|", "", ":", ":", ":", ":");
    for summary in summaries {
        let number = |key: &str| summary[key].as_f64().unwrap();
        let range = format!("{:.0}–{:.0}", number("slowest") / 1e3, number("fastest") / 1e3);
        let (client, rate) = (summary["client"].as_str().unwrap(), number("per_second") / 1e3);
        println!(
            "| {client:27} | {rate:18.1} | {range:>17} | {:11.0} | {:8.1} |",
            number("cpu_ns_each"),
            number("peak_mib")
        );
    }
}
