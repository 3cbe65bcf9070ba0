//! The tape on disk: one JSON object to a line.

use std::{collections::BTreeMap, fs, path::Path};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, ErrorKind, Rpc, schema};

pub(super) const VERSION: u64 = 1;
pub(super) const MAGIC: &str = "blitz_tape";
/// Bytes are percent-encoded, which leaves text readable in a diff.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'"').add(b'\\');

/// A recording, read and checked.
#[derive(Debug, Clone)]
pub struct Tape {
    /// With their line numbers.
    pub(super) lines: Vec<(usize, Line)>,
    notes: BTreeMap<String, Value>,
    /// Whether the recorder got to write its last line.
    pub(super) complete: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Line {
    #[serde(flatten)]
    pub(super) entry: Entry,
    /// Since the recording began.
    pub(super) ms: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    Send {
        call: u64,
        path: String,
        request: Value,
    },
    Head {
        call: u64,
        status: u16,
        headers: BTreeMap<String, String>,
    },
    Data {
        call: u64,
        bytes: String,
    },
    End {
        call: u64,
    },
    Fail {
        call: u64,
        message: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        kind: Option<FailureKind>,
    },
    /// The client hung up.
    Drop {
        call: u64,
    },
    /// One of the client's timers expired.
    Wake {
        after_ms: u64,
    },
    Note {
        key: String,
        value: Value,
    },
    Done {},
}

/// The kind of an error that the transport had classified itself.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum FailureKind {
    Protocol,
    Limit,
    Transport,
}

impl Entry {
    pub(super) fn call(&self) -> Option<u64> {
        use Entry::{Data, Done, Drop, End, Fail, Head, Note, Send, Wake};
        match self {
            Send { call, .. }
            | Head { call, .. }
            | Data { call, .. }
            | End { call }
            | Fail { call, .. }
            | Drop { call } => Some(*call),
            Wake { .. } | Note { .. } | Done {} => None,
        }
    }
}

impl Tape {
    /// Reads the tape at `path`. See [`parse`](Self::parse).
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let read = fs::read(path).map_err(|cause| invalid(cause.to_string()));
        read.and_then(|bytes| Self::parse(&bytes))
            .map_err(|why| invalid(format!("cannot replay {path:?}: {why}")))
    }

    /// Reads a tape. Line endings, a byte order mark and blank lines make no difference, and a
    /// recording that a crash cut short is read up to the cut.
    ///
    /// # Errors
    ///
    /// With the line's number, if one is damaged or the tape is from a newer version.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        if bytes.iter().take(4).any(|&byte| byte == 0) {
            return Err(invalid(
                "line 1: this is not UTF-8; it may be UTF-16, so save it as UTF-8".into(),
            ));
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let numbered = (1..).zip(bytes.split(|&byte| byte == b'\n'));
        // A lone carriage return ends a line too, in old editors. JSON holds no raw ones.
        let split = numbered.flat_map(|(n, line)| {
            line.split(|&byte| byte == b'\r').map(move |l| (n, l.trim_ascii()))
        });
        let mut lines = split.filter(|(_, line)| !line.is_empty()).peekable();
        check_version(lines.next().unwrap_or((1, b"")))?;

        let mut tape = Self { lines: Vec::new(), notes: BTreeMap::new(), complete: false };
        let mut calls = BTreeMap::new();
        while let Some((number, text)) = lines.next() {
            let damaged = |why: &str| invalid(format!("line {number} is damaged: {why}"));
            let line: Line = match serde_json::from_slice(text) {
                _ if tape.complete => {
                    return Err(damaged("it comes after the end of the recording"));
                }
                Ok(line) => line,
                Err(cause) if cause.is_eof() && lines.peek().is_none() => break,
                Err(cause) => {
                    return Err(damaged(
                        cause.to_string().split(" at line ").next().unwrap_or_default(),
                    ));
                }
            };
            check_order(&line.entry, &mut calls).map_err(damaged)?;
            match line.entry {
                Entry::Note { key, value } => drop(tape.notes.insert(key, value)),
                Entry::Done {} => tape.complete = true,
                _ => tape.lines.push((number, line)),
            }
        }
        Ok(tape)
    }

    /// What the recording program [noted](super::Recorder::note) under `key`.
    pub fn note(&self, key: &str) -> Option<&Value> {
        self.notes.get(key)
    }

    /// The recorded requests of one RPC. A secret in them reads `<secret>`, which matches any text.
    pub fn requests<R: Rpc>(&self) -> Vec<R> {
        let decode = |request| {
            R::decode(&*schema::from_json(schema::method(R::PATH)?.input(), request)?).ok()
        };
        let requests = self.lines.iter().filter_map(|(_, line)| match &line.entry {
            Entry::Send { path, request, .. } if path == R::PATH => decode(request),
            _ => None,
        });
        requests.collect()
    }
}

fn check_version((number, text): (usize, &[u8])) -> Result<(), Error> {
    let version =
        serde_json::from_slice::<Value>(text).ok().and_then(|header| header.get(MAGIC)?.as_u64());
    match version {
        Some(VERSION) => Ok(()),
        Some(newer) if newer > VERSION => Err(invalid(format!(
            "line {number}: the tape has format {newer}, and this version reads up to {VERSION}: upgrade"
        ))),
        _ => Err(invalid(format!(
            "line {number}: this is not a tape, which starts with {{\"{MAGIC}\":{VERSION}}}"
        ))),
    }
}

#[derive(PartialEq)]
enum Stage {
    Sent,
    Responding,
    Over,
}

/// Checks that an entry can follow the earlier ones of its call, so that replaying it cannot stall.
fn check_order(entry: &Entry, calls: &mut BTreeMap<u64, Stage>) -> Result<(), &'static str> {
    let Some(call) = entry.call() else { return Ok(()) };
    let next = match (entry, calls.get(&call)) {
        (Entry::Send { .. }, None) => Stage::Sent,
        (Entry::Head { status, headers, .. }, Some(Stage::Sent)) => response(*status, headers)
            .map(|_| Stage::Responding)
            .ok_or("its status or headers are not HTTP")?,
        (Entry::Data { .. }, Some(Stage::Responding)) => Stage::Responding,
        (Entry::End { .. }, Some(Stage::Responding)) => Stage::Over,
        (Entry::Fail { .. } | Entry::Drop { .. }, Some(Stage::Sent | Stage::Responding)) => {
            Stage::Over
        }
        _ => return Err("it does not follow from the earlier lines of its call"),
    };
    calls.insert(call, next);
    Ok(())
}

pub(super) fn response(
    status: u16,
    headers: &BTreeMap<String, String>,
) -> Option<http::Response<()>> {
    headers
        .iter()
        .fold(http::Response::builder().status(status), |r, (name, value)| r.header(name, value))
        .body(())
        .ok()
}

pub(super) fn encode_bytes(bytes: &[u8]) -> String {
    percent_encode(bytes, ESCAPED).to_string()
}

pub(super) fn decode_bytes(text: &str) -> Vec<u8> {
    percent_decode_str(text).collect()
}

pub(super) fn invalid(message: String) -> Error {
    Error::new(ErrorKind::Invalid, message)
}
