//! Tapes as files: old ones, resaved ones and damaged ones.

use blitz_transport_mock::tape::{Replay, Tape};
use futures_executor::block_on;

use crate::tapes::converse;

/// Recorded from connect-go in format 1. Every release must replay these, so never change them.
const HI: &str = include_str!("../tapes/v1/hi.tape");
const FORMAT_1: [(&str, &str, &str); 4] = [
    (
        "hello",
        include_str!("../tapes/v1/hello.tape"),
        ".A greeting is due...Hello, world.Hello, world.|Hello, world.",
    ),
    ("hi", HI, "|make=true install=true colour=hunter2"),
    ("secret", include_str!("../tapes/v1/secret.tape"), "...Unlocked.Unlocked.|Unlocked."),
    (
        "forbidden",
        include_str!("../tapes/v1/forbidden.tape"),
        "a hook blocked the prompt: not here",
    ),
];

fn replayed(tape: impl AsRef<[u8]>, prompt: &str) -> String {
    let result = Tape::parse(tape.as_ref())
        .and_then(|tape| block_on(converse(Replay::new(tape), "/w", prompt, false)));
    result.unwrap_or_else(|error| error.to_string())
}

#[test]
fn tapes_of_format_1_replay() {
    for (prompt, tape, ending) in FORMAT_1 {
        let seen = replayed(tape, prompt);
        assert!(seen.ends_with(ending), "{seen}");
    }
}

#[test]
fn a_resaved_tape_replays_the_same() {
    let ends = ["\r\n", "\r", "\n\n", " \t\n"].map(|end| HI.replace('\n', end));
    for tape in
        ends.into_iter().chain([format!("\u{feff}{HI}"), format!("\n{HI}"), HI.trim_end().into()])
    {
        assert_eq!(replayed(tape, "hi"), replayed(HI, "hi"));
    }
}

#[test]
fn a_tape_cut_anywhere_replays_up_to_the_cut_and_says_so() {
    let (whole, finished) = (replayed(HI, "hi"), HI.rfind("colour=hunter2").unwrap());
    for len in (HI.find('\n').unwrap()..HI.len()).step_by(7) {
        let seen = replayed(&HI[..len], "hi");
        assert!(
            seen.contains("the recording was cut short after line")
                || (len > finished && seen == whole),
            "{len}: {seen}"
        );
    }
}

#[test]
fn a_newer_or_damaged_tape_is_refused_with_the_line() {
    let with_line_4 = |text: &str| {
        HI.lines()
            .enumerate()
            .map(|(i, line)| if i == 3 { text } else { line })
            .collect::<Vec<_>>()
            .join("\r\n")
    };
    for (tape, expected) in [
        (HI.replacen(":1}", ":2}", 1).into_bytes(), "line 1: the tape has format 2"),
        (b"hello".into(), "line 1: this is not a tape"),
        (Vec::new(), "line 1: this is not a tape"),
        (HI.encode_utf16().flat_map(u16::to_le_bytes).collect(), "it may be UTF-16"),
        (with_line_4("<<<<<<< HEAD").into(), "line 4 is damaged"),
        (with_line_4(r#"{"data":{"call":1"#).into(), "line 4 is damaged"),
        (with_line_4(r#"{"end":{"call":9},"ms":0}"#).into(), "line 4 is damaged"),
        (HI.repeat(2).into(), "after the end of the recording"),
    ] {
        let error = Tape::parse(&tape).unwrap_err();
        assert!(error.message().contains(expected), "{error}");
    }
}
